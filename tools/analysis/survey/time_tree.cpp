#include "tools/analysis/survey/time_tree.hpp"

#include <algorithm>
#include <cmath>

#include "tools/analysis/symbols/user_frame.hpp"

namespace taushim {

// Samples are scaled to the time that the clocks measured. If they fall far short, the rest has no place.
void TimeTree::divide(TimePart part, double seconds, const Weights& weights, Weights& running) {
  constexpr double kMostScale = 1.25;
  double sum = 0;
  for (const auto& [node, weight] : weights) sum += weight;
  const double scale = sum > 0 ? std::min(seconds / sum, kMostScale) : 0;
  const auto add = [&](std::uint32_t node, double own) {
    seconds_[{node, part, ""}] += own;
    running[node] += own;
  };
  for (const auto& [node, weight] : weights) add(node, weight * scale);
  add(0, seconds - sum * scale);
}

void TimeTree::add(const RankData& rank, PathIndex& paths) {
  const MetricValues values = metrics_of(rank);
  const auto known = [&](const Metric& metric) { return std::fmax(value_of(values, metric), 0); };
  const auto is_sleep = [](const KernelTimeData& time) { return time.cause == format::KernelCause::sleep; };
  Weights running;
  double asleep = 0, in_kernel = 0;
  for (const KernelTimeData& time : rank.kernel_times) (is_sleep(time) ? asleep : in_kernel) += time.seconds;
  const double blocked = known(metrics::kBlockedSeconds), computing = known(metrics::kComputeSeconds);
  for (const KernelTimeData& time : rank.kernel_times) {
    const double scale = std::min(1.0, is_sleep(time) ? blocked / asleep : computing / in_kernel);
    const std::uint32_t node = paths.node_of({}, time.callers);
    seconds_[{node, is_sleep(time) ? TimePart::sleep : TimePart::kernel, std::string(time.name())}] +=
        scale * time.seconds;
    if (!is_sleep(time)) running[node] += scale * time.seconds;
  }
  seconds_[{0, TimePart::sleep, ""}] += std::max(0.0, blocked - asleep);

  std::array<Weights, 2> by_threads;
  std::array<double, 2> sums{};
  for (const SampleData& sample : rank.samples) {
    if (!rank.mpi_call_of(sample).empty() || sample.is(format::Samples::idle) ||
        sample.is(format::Samples::in_file_call))
      continue;
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    const std::uint32_t node = paths.node_of(sample.frames, sample.callers);
    for (std::size_t with_others = sample.is(format::Samples::other_thread) ? 1 : 0; with_others < 2;
         ++with_others) {
      by_threads[with_others][node] += seconds;
      sums[with_others] += seconds;
    }
  }
  // The main thread's stacks reach back to `main`. Other threads' stand in where it mostly waits for them.
  const double in_user_mode = std::max(0.0, computing - in_kernel);
  divide(TimePart::computing, in_user_mode, by_threads[sums[0] >= 0.8 * in_user_mode ? 0 : 1], running);

  Weights files;
  for (const PathData& path : rank.file_paths)
    files[paths.node_of({}, path.callers)] += rank.time.seconds(path.ticks);
  divide(TimePart::files, known(metrics::kIoSeconds), files, running);

  // A thread loses its CPU wherever it happens to run. A small wait is not worth a leaf for each path.
  const double cpu_wait = known(metrics::kCpuWaitSeconds), busy = computing + known(metrics::kIoSeconds);
  if (cpu_wait < busy / 100 || busy <= 0) running = {{0, 1}};
  for (const auto& [node, seconds] : running)
    seconds_[{node, TimePart::cpu_wait, ""}] += running.size() == 1 ? cpu_wait : cpu_wait * seconds / busy;
  seconds_[{0, TimePart::outside_run, "before MPI_Init"}] += known(metrics::kBeforeInit.seconds);
  seconds_[{0, TimePart::mpi, "MPI_Init"}] += known(metrics::kInit.seconds);
  seconds_[{0, TimePart::mpi, "MPI_Finalize"}] += known(metrics::kFinalizeSeconds);
  seconds_[{0, TimePart::outside_run, "after MPI_Finalize"}] += known(metrics::kAfterFinalize.seconds);
  if (rank.finalize_begin != 0 && known(metrics::kFromRunSeconds) > 0) {
    finalize_ends_.push_back(known(metrics::kFromRunSeconds) - known(metrics::kAfterFinalize.seconds));
    last_arrival_ = std::max(last_arrival_, finalize_ends_.back() - known(metrics::kFinalizeSeconds));
  }
}

std::vector<TimeLeaf> TimeTree::leaves(const PathIndex& paths, const JobSummary& summary) const {
  // A rank's record ends early in MPI_Finalize, where it then waits for the last rank to arrive.
  double late_wait = 0;
  for (const double end : finalize_ends_) late_wait += std::max(0.0, last_arrival_ - end);
  std::vector<TimeLeaf> all;
  for (const auto& [key, recorded] : seconds_) {
    const auto& [node, part, what] = key;
    const double seconds = recorded + (what == "MPI_Finalize" ? late_wait : 0);
    if (seconds > 1e-9) all.push_back({paths.path_to(node), part, what, seconds});
  }
  const std::size_t first_call = all.size();
  double in_calls = 0;
  for (const auto& [site, detail] : summary.details) {
    if (detail.listens(summary.sites.at(site))) continue;
    for (const auto& [path, totals] : detail.paths) {
      all.push_back({path, TimePart::mpi, site.function, totals.seconds, &site, totals});
      in_calls += totals.seconds;
    }
  }
  // Threads that are in MPI at once share the rank's time there.
  for (TimeLeaf& leaf : std::span(all).subspan(first_call))
    leaf.seconds *= in_calls > summary.mpi().sum ? summary.mpi().sum / in_calls : 1;
  std::ranges::stable_sort(all, std::greater(), &TimeLeaf::seconds);
  return all;
}

std::map<std::string, OwnFunction> own_functions(const std::vector<TimeLeaf>& leaves) {
  std::map<std::string, OwnFunction> functions;
  for (const TimeLeaf& leaf : leaves) {
    if (leaf.path.empty()) continue;
    const Place& place = leaf.path[own_step(leaf.path)].place;
    OwnFunction& own = functions[place.function()];
    own.parts.at(static_cast<std::size_t>(leaf.part)) += leaf.seconds;
    own.seconds += leaf.seconds;
    if (place.line != 0) own.by_line[place] += leaf.seconds;
  }
  for (const TimeLeaf& leaf : leaves) {
    // A recursive function counts once.
    std::set<std::string> names;
    for (const PathStep& step : leaf.path) names.insert(step.place.function());
    for (const std::string& name : names) {
      if (const auto own = functions.find(name); own != functions.end())
        own->second.inclusive += leaf.seconds;
    }
  }
  return functions;
}

}  // namespace taushim
