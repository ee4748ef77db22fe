#include "tools/analysis/verdict/cause_tree.hpp"

#include <algorithm>

#include "core/summary/own_code.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

using Leaf = Contrast::Leaf;

struct Seconds {
  double own = 0;
  double others = 0;

  void add(const Leaf& leaf) { *this = {own + leaf.seconds, others + leaf.others}; }
  [[nodiscard]] double excess() const { return own - others; }
};

std::vector<Leaf> leaves_of(const JobSummary& job, Kinds kinds) {
  std::vector<Leaf> leaves;
  for (const auto& [work, seconds] : job.work) {
    if (kinds.has(work.kind)) leaves.push_back({&work, seconds.sum, 0});
  }
  return leaves;
}

// Where the user has some of the source, only that counts. Otherwise any function with a name does.
bool may_be_blamed(const CallPath& path, std::size_t step) {
  if (is_users_code(path.back())) return is_users_code(path[step]);
  return is_named(path[step]) && !path[step].place.caller.starts_with('[') &&
         !path[step].place.caller.starts_with("_start") && !only_calls_back(path, step) &&
         (step + 1 == path.size() || !is_in_runtime(path[step]) ||
          path[step].origin == PathStep::Origin::script);
}

// The function's costliest line, on the costliest path through that line.
Culprit culprit_in(const std::vector<Leaf>& leaves, const std::string& function, Seconds seconds) {
  struct Line {
    double seconds = 0;
    const Leaf* costliest = nullptr;
    std::size_t step = 0;
  };
  std::map<Place, Line> lines;
  for (const Leaf& leaf : leaves) {
    const CallPath& path = leaf.work->path;
    const auto step = std::find_if(path.rbegin(), path.rend(),
                                   [&](const PathStep& each) { return each.place.function() == function; });
    if (step == path.rend()) continue;
    Line& line = lines[step->place];
    line.seconds += leaf.seconds - leaf.others;
    if (line.costliest == nullptr ||
        leaf.seconds - leaf.others > line.costliest->seconds - line.costliest->others)
      line = {line.seconds, &leaf, static_cast<std::size_t>(path.rend() - step)};
  }
  const Line& line =
      std::ranges::max_element(lines, {}, [](const auto& each) { return each.second.seconds; })->second;
  CallPath path = line.costliest->work->path;
  path.resize(line.step);
  return {std::move(path), seconds.own, seconds.others};
}

std::optional<Culprit> deepest_holder(const std::vector<Leaf>& leaves, double whole) {
  struct Holder {
    Seconds seconds;
    const Leaf* last = nullptr;
  };
  std::map<std::string, Holder> holders;
  for (const Leaf& leaf : leaves) {
    const CallPath& path = leaf.work->path;
    for (std::size_t step = path.size(); step-- != 0;) {
      if (!may_be_blamed(path, step)) continue;
      Holder& holder = holders[path[step].place.function()];
      // A recursive function counts once.
      if (std::exchange(holder.last, &leaf) != &leaf) holder.seconds.add(leaf);
    }
  }
  std::erase_if(holders, [&](const auto& each) { return each.second.seconds.excess() <= whole / 2; });
  if (holders.empty()) return std::nullopt;
  // Functions that each hold over half share a path, and the costliest leaf under all of them shows their
  // order.
  const Leaf* witness = nullptr;
  std::pair<std::size_t, double> best;
  const auto holds = [&](const PathStep& step) { return holders.contains(step.place.function()); };
  for (const Leaf& leaf : leaves) {
    std::set<std::string> names;
    for (const PathStep& step : leaf.work->path) {
      if (holds(step)) names.insert(step.place.function());
    }
    if (const std::pair score(names.size(), leaf.seconds - leaf.others); !names.empty() && score > best)
      std::tie(best, witness) = std::pair(score, &leaf);
  }
  const CallPath& path = witness->work->path;
  const std::string function = std::find_if(path.rbegin(), path.rend(), holds)->place.function();
  return culprit_in(leaves, function, holders[function].seconds);
}

// The late rank's seconds in bins where it exceeds the usual ratio by more than chance.
template <class Key>
double beyond_usual_ratio(const std::map<Key, Seconds>& bins, double sample_seconds, double other_ranks) {
  std::vector<Seconds> order;
  double all = 0;
  for (const auto& [key, bin] : bins) {
    all += bin.others;
    if (bin.others > 0) order.push_back(bin);
  }
  std::ranges::sort(order, {}, [](const Seconds& bin) { return bin.own / bin.others; });
  double ratio = 1;
  for (double reached = 0; const Seconds& bin : order) {
    if (reached < all / 2) ratio = std::max(1.0, bin.own / bin.others);
    reached += bin.others;
  }
  double beyond = 0;
  for (const auto& [key, bin] : bins) {
    const double deviation = std::sqrt(sample_seconds * (bin.own + ratio * ratio * bin.others / other_ranks));
    if (const double extra = bin.own - ratio * bin.others; extra > thresholds::kSampleDeviations * deviation)
      beyond += extra;
  }
  return beyond;
}

}  // namespace

std::optional<Culprit> culprit_of(const JobSummary& job, Kinds kinds) {
  const std::vector<Leaf> leaves = leaves_of(job, kinds);
  double placed = 0;
  for (const Leaf& leaf : leaves) placed += leaf.work->path.empty() ? 0 : leaf.seconds;
  return deepest_holder(leaves, placed);
}

std::optional<Culprit> hottest_function(const JobSummary& job, Kinds kinds) {
  std::vector<Leaf> leaves = leaves_of(job, kinds);
  std::map<std::string, Seconds> functions;
  for (const Leaf& leaf : leaves) {
    if (!leaf.work->path.empty()) functions[leaf.work->path.back().place.function()].add(leaf);
  }
  if (functions.empty()) return std::nullopt;
  const auto hottest =
      std::ranges::max_element(functions, {}, [](const auto& each) { return each.second.own; });
  std::erase_if(leaves, [&](const Leaf& leaf) {
    return leaf.work->path.empty() || leaf.work->path.back().place.function() != hottest->first;
  });
  Culprit culprit = culprit_in(leaves, hottest->first, hottest->second);
  // A script's line says little of the compiled code that it calls.
  if (culprit.path.back().origin != PathStep::Origin::script) return culprit;
  std::map<std::string, double> by_file;
  for (const Leaf& leaf : leaves) {
    if ((by_file[leaf.work->what] += leaf.seconds) > culprit.seconds / 2) culprit.library = leaf.work->what;
  }
  return culprit;
}

std::vector<std::pair<std::string, double>> names_in(const JobSummary& job, Kinds kinds) {
  std::map<std::string, double> sums;
  for (const Leaf& leaf : leaves_of(job, kinds)) {
    if (!leaf.work->what.empty()) sums[leaf.work->what] += leaf.seconds;
  }
  std::vector<std::pair<std::string, double>> names(sums.begin(), sums.end());
  std::ranges::stable_sort(names, std::greater(), [](const auto& name) { return name.second; });
  return names;
}

// A leaf knows only its sum and the rank with the most. If that is a late rank, the late ranks are taken to
// be alike. Otherwise they are taken to have the mean of the rest. With two ranks, both are exact.
Contrast::Contrast(const JobSummary& job, const std::vector<int>& late, std::size_t group_size, Kinds ignored)
    : sample_seconds_(job.sample_seconds),
      other_ranks_(std::max(1.0, static_cast<double>(group_size) - static_cast<double>(late.size()))) {
  const auto late_ranks = static_cast<double>(late.size());
  for (const auto& [work, seconds] : job.work) {
    if (ignored.has(work.kind) || work.path.empty()) continue;
    const double ranks = std::max<double>(other_ranks_ + late_ranks, seconds.ranks);
    const double own = std::ranges::binary_search(late, seconds.rank_with_most)
                           ? std::min(seconds.most, seconds.sum / late_ranks)
                           : (seconds.sum - seconds.most) / (ranks - 1);
    leaves_.push_back({&work, own, std::max(0.0, seconds.sum - own * late_ranks) / (ranks - late_ranks)});
  }
}

std::optional<Culprit> Contrast::culprit(double excess) const { return deepest_holder(leaves_, excess); }

std::optional<double> Contrast::other_work() const {
  std::map<std::string, Seconds> by_function;
  std::map<Place, Seconds> by_line;
  Seconds all;
  for (const Leaf& leaf : leaves_) {
    by_function[leaf.work->path.back().place.function()].add(leaf);
    by_line[leaf.work->path.back().place].add(leaf);
    all.add(leaf);
  }
  if (std::max(all.own, all.others * other_ranks_) < thresholds::kLeastSampledSeconds) return std::nullopt;
  return std::max(beyond_usual_ratio(by_function, sample_seconds_, other_ranks_),
                  beyond_usual_ratio(by_line, sample_seconds_, other_ranks_));
}

}  // namespace taushim
