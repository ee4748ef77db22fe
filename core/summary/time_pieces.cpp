#include "core/summary/time_pieces.hpp"

#include <algorithm>

namespace taushim {
namespace {

// Seconds, by a node of the `PathIndex`.
using Weights = std::map<std::uint32_t, double>;

// Samples are scaled to the time that the clocks measured. If they fall far short, the rest has no place.
void divide(TimePart part, double seconds, const Weights& weights, std::vector<TimePiece>& pieces) {
  constexpr double kMostScale = 1.25;
  double sum = 0;
  for (const auto& [node, weight] : weights) sum += weight;
  const double scale = sum > 0 ? std::min(seconds / sum, kMostScale) : 0;
  for (const auto& [node, weight] : weights) pieces.push_back({node, part, {}, weight * scale});
  pieces.push_back({0, part, {}, seconds - sum * scale});
}

// The main thread's stacks reach back to `main`. Other threads' stand in where it mostly waits for them.
Weights sampled_work(const RankData& rank, double in_user_mode, PathIndex& paths) {
  Weights of_main, of_all;
  double on_main = 0;
  for (const SampleData& sample : rank.samples) {
    if (!rank.mpi_call_of(sample).empty() || sample.is(format::Samples::idle) ||
        sample.is(format::Samples::in_file_call) || sample.is(format::Samples::in_device))
      continue;
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    const std::uint32_t node = paths.node_of(sample.frames, sample.callers);
    of_all[node] += seconds;
    if (sample.is(format::Samples::other_thread)) continue;
    of_main[node] += seconds;
    on_main += seconds;
  }
  return on_main >= 0.8 * in_user_mode ? of_main : of_all;
}

Weights device_waits(const RankData& rank, PathIndex& paths) {
  Weights weights;
  for (const SampleData& sample : rank.samples) {
    if (sample.is(format::Samples::in_device) && !sample.is(format::Samples::other_thread))
      weights[paths.node_of(sample.frames, sample.callers)] +=
          static_cast<double>(sample.count) * rank.sample_seconds;
  }
  for (const KernelTimeData& time : rank.kernel_times) {
    if (time.cause == format::KernelCause::device_sleep)
      weights[paths.node_of({}, time.callers)] += time.seconds;
  }
  return weights;
}

// A thread loses its CPU wherever it happens to run. A small wait is not worth a piece for each path.
void add_cpu_wait(double cpu_wait, double busy, std::vector<TimePiece>& pieces) {
  if (cpu_wait < busy / 100 || busy <= 0) return pieces.push_back({0, TimePart::cpu_wait, {}, cpu_wait});
  for (std::size_t i = 0, running = pieces.size(); i < running; ++i) {
    if (pieces[i].part != TimePart::sleep)
      pieces.push_back({pieces[i].node, TimePart::cpu_wait, {}, cpu_wait * pieces[i].seconds / busy});
  }
}

}  // namespace

std::vector<TimePiece> time_pieces_of(const RankData& rank, const MetricValues& values, PathIndex& paths) {
  const auto is_sleep = [](const KernelTimeData& time) { return time.cause == format::KernelCause::sleep; };
  const double blocked = known_or_zero(values, metrics::kBlockedSeconds),
               computing = known_or_zero(values, metrics::kComputeSeconds),
               in_files = known_or_zero(values, metrics::kIoSeconds);
  std::vector<TimePiece> pieces;
  double asleep = 0, in_kernel = 0;
  const auto is_devices = [](const KernelTimeData& time) {
    return time.cause == format::KernelCause::device_sleep;
  };
  for (const KernelTimeData& time : rank.kernel_times)
    (is_sleep(time) ? asleep : in_kernel) += is_devices(time) ? 0 : time.seconds;
  for (const KernelTimeData& time : rank.kernel_times) {
    if (is_devices(time)) continue;
    const double scale = std::min(1.0, is_sleep(time) ? blocked / asleep : computing / in_kernel);
    pieces.push_back({paths.node_of({}, time.callers), is_sleep(time) ? TimePart::sleep : TimePart::kernel,
                      time.name(), scale * time.seconds});
  }
  pieces.push_back({0, TimePart::sleep, {}, std::max(0.0, blocked - asleep)});

  const double in_user_mode = std::max(0.0, computing - in_kernel);
  divide(TimePart::computing, in_user_mode, sampled_work(rank, in_user_mode, paths), pieces);
  Weights files;
  for (const PathData& path : rank.file_paths)
    files[paths.node_of({}, path.callers)] += rank.time.seconds(path.ticks);
  divide(TimePart::files, in_files, files, pieces);
  add_cpu_wait(known_or_zero(values, metrics::kCpuWaitSeconds), computing + in_files, pieces);
  if (const double seconds = known_or_zero(values, metrics::kDeviceWaitSeconds); seconds > 0)
    divide(TimePart::device, seconds, device_waits(rank, paths), pieces);
  return pieces;
}

}  // namespace taushim
