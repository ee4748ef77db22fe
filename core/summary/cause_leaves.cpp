#include "core/summary/cause_leaves.hpp"

#include <algorithm>
#include <utility>

#include "core/summary/own_code.hpp"

namespace taushim {
namespace {

// A leaf is kept if it has more seconds than this. That bounds the size of a job's summary.
double least_kept(const std::map<std::uint32_t, double>& leaves, double run_seconds) {
  constexpr std::size_t kMostLeaves = 256;
  const double least = 0.0005 * run_seconds;
  if (leaves.size() <= kMostLeaves) return least;
  std::vector<double> order;
  order.reserve(leaves.size());
  for (const auto& [leaf, seconds] : leaves) order.push_back(seconds);
  std::ranges::nth_element(order, order.begin() + kMostLeaves, std::greater());
  return std::max(least, order[kMostLeaves]);
}

// Whether all native code between a script's line and `node` is of Python's compiled modules or the system.
bool is_in_bindings(std::uint32_t node, const PathIndex& paths) {
  for (; node != 0 && paths.step(node).origin != PathStep::Origin::script; node = paths.parent(node)) {
    const std::string_view file = paths.code(node).file();
    if (!is_python_module(file) && !is_runtime_library(file)) return false;
  }
  return node != 0;
}

}  // namespace

std::uint32_t CauseLeaves::id_of(const Work& work) {
  const std::uint32_t id = leaves_.id_of(work);
  if (id == path_of_leaf_.size()) path_of_leaf_.push_back(paths_.id_of(work.path));
  return id;
}

void CauseLeaves::move(Seconds& seconds, std::uint32_t leaf, WorkKind kind) {
  if (leaves_[leaf].kind != kind)
    seconds[id_of({kind, leaves_[leaf].path, leaves_[leaf].what})] += std::exchange(seconds[leaf], 0);
}

std::uint32_t CauseLeaves::leaf_of(const TimePiece& piece, const PathIndex& paths) {
  const auto [leaf, is_new] = known_pieces_.try_emplace({piece.node, piece.part, std::string(piece.what)});
  if (is_new) leaf->second = id_of(Work::of(piece, paths));
  return leaf->second;
}

// A loop over an array's elements spends most of its time in NumPy, checking types and making objects. That
// goes when the loop does. Python needs about 0.1 microseconds for a line, so where it shows at all, the
// line's calls are brief. Their overhead is spread over many functions, while real work gathers in a few.
void CauseLeaves::find_brief_calls(Seconds& seconds, std::span<const TimePiece> pieces,
                                   const PathIndex& paths, double sample_seconds) {
  constexpr double kLeastInterpreterShare = 0.04, kLeastSamples = 4, kLeastKernelShare = 0.1;
  std::map<std::uint32_t, double> on_line, interpreting, by_caller;
  for (const auto& [leaf, own] : seconds) {
    if (leaves_[leaf].kind == WorkKind::interpreter) interpreting[path_of_leaf_[leaf]] += own;
  }
  if (interpreting.empty()) return;
  for (const auto& [leaf, own] : seconds) on_line[path_of_leaf_[leaf]] += own;
  std::erase_if(interpreting, [&](const auto& line) {
    return line.second <
           std::max(kLeastInterpreterShare * on_line[line.first], kLeastSamples * sample_seconds);
  });
  std::vector<std::pair<TimePiece, std::uint32_t>> calls;
  for (const TimePiece& piece : pieces) {
    if (piece.part != TimePart::computing || !(piece.seconds > 0) || !is_in_bindings(piece.node, paths))
      continue;
    const std::uint32_t leaf = leaf_of(piece, paths);
    const WorkKind kind = leaves_[leaf].kind;
    if ((kind != WorkKind::ordinary && kind != WorkKind::allocator) ||
        !interpreting.contains(path_of_leaf_[leaf]))
      continue;
    // Code without symbols has no functions, but the samples in one function share a caller.
    by_caller[paths.parent(piece.node)] += piece.seconds;
    calls.emplace_back(piece, leaf);
  }
  for (const auto& [call, leaf] : calls) {
    if (by_caller[paths.parent(call.node)] > kLeastKernelShare * on_line[path_of_leaf_[leaf]]) continue;
    seconds[leaf] = std::max(0.0, seconds[leaf] - call.seconds);
    seconds[id_of({WorkKind::interpreter, leaves_[leaf].path, leaves_[leaf].what})] += call.seconds;
  }
}

// Single instructions are often misjudged, but a file is built in one way. In optimised programs up to 4% of
// the samples look unoptimised, and in others over half.
void CauseLeaves::judge_builds_by_file(Seconds& seconds) {
  constexpr double kLeastShare = 0.3;
  std::map<std::string_view, double> surplus;
  std::vector<std::uint32_t> judged;
  for (const auto& [leaf, own] : seconds) {
    const Work& work = leaves_[leaf];
    if (work.kind != WorkKind::ordinary && work.kind != WorkKind::looks_unoptimised) continue;
    surplus[work.what] += own * ((work.kind == WorkKind::looks_unoptimised ? 1 : 0) - kLeastShare);
    judged.push_back(leaf);
  }
  for (const std::uint32_t leaf : judged)
    move(seconds, leaf, surplus[leaves_[leaf].what] > 0 ? WorkKind::looks_unoptimised : WorkKind::ordinary);
}

// A line that mostly does I/O or pickles also allocates, faults in pages and runs a library's Python for
// that. All of it goes if that line's work does.
void CauseLeaves::join_what_belongs_together(Seconds& seconds) {
  using enum WorkKind;
  struct Line {
    double all = 0;
    double output = 0;
    double pickling = 0;
  };
  std::map<std::uint32_t, Line> lines;
  std::vector<std::uint32_t> helpers;
  for (const auto& [leaf, own] : seconds) {
    const WorkKind kind = leaves_[leaf].kind;
    if (leaves_[leaf].path.empty()) continue;
    Line& line = lines[path_of_leaf_[leaf]];
    line = {line.all + own, line.output + (kind == files || kind == formatting ? own : 0),
            line.pickling + (kind == mpi4py ? own : 0)};
    if (kind == interpreter || kind == kernel || kind == allocator || kind == ordinary)
      helpers.push_back(leaf);
  }
  for (const std::uint32_t leaf : helpers) {
    const Line& line = lines[path_of_leaf_[leaf]];
    if (line.output > line.all / 2) move(seconds, leaf, formatting);
    if (line.pickling > line.all / 2) move(seconds, leaf, mpi4py);
  }
}

// A function with many callers has much of its time in small leaves. Those lose their callers and become one.
void CauseLeaves::pool_small_leaves(Seconds& seconds, double least) {
  Seconds pooled;
  for (const auto& [leaf, own] : seconds) {
    const Work& work = leaves_[leaf];
    if (own > least || work.path.size() < 2) {
      pooled[leaf] += own;
      continue;
    }
    const auto [pool, is_new] = pool_of_leaf_.try_emplace(leaf);
    if (is_new) pool->second = id_of({work.kind, {work.path.back()}, work.what});
    pooled[pool->second] += own;
  }
  seconds = std::move(pooled);
}

// A report keeps the same leaves of a rank as the job's own summary does, so that their verdicts agree.
void CauseLeaves::add(RankFacts& facts, std::span<const TimePiece> pieces, const PathIndex& paths,
                      double sample_seconds) {
  Seconds own;
  for (const TimePiece& piece : pieces) {
    if (piece.seconds > 0) own[leaf_of(piece, paths)] += piece.seconds;
  }
  find_brief_calls(own, pieces, paths, sample_seconds);
  judge_builds_by_file(own);
  join_what_belongs_together(own);
  for (const auto& [leaf, seconds] : own)
    facts.by_kind[static_cast<std::size_t>(leaves_[leaf].kind)] += static_cast<float>(seconds);
  pool_small_leaves(own, least_kept(own, facts.seconds));
  const double least = least_kept(own, facts.seconds);
  for (const auto& [leaf, seconds] : own) {
    if (seconds > least) totals_[leaf].merge(Spread::of(facts.rank, seconds));
  }
}

std::map<Work, Spread> CauseLeaves::leaves() const {
  std::map<Work, Spread> all;
  for (const auto& [leaf, seconds] : totals_) all[leaves_[leaf]] = seconds;
  return all;
}

}  // namespace taushim
