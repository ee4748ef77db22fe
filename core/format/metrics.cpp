#include "core/format/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format/rank_data.hpp"

namespace taushim {

MetricValues metrics_of(const RankData& rank) {
  MetricValues values = rank.recorded_metrics;
  const auto derive = [&](const Metric& metric, auto value) {
    values.insert_or_assign(std::string(metric.name), metric.with(static_cast<double>(value)));
  };
  const Ticks in_mpi = rank.time_in_mpi();
  derive(metrics::kSeconds, rank.time.seconds(rank.measured));
  derive(metrics::kMpiSeconds, rank.time.seconds(in_mpi));
  double rest = rank.time.seconds(rank.measured - in_mpi);
  derive(metrics::kOutsideMpiSeconds, rest);
  // These times are the main thread's, and may overlap another thread's time in MPI, so clamp them.
  for (const Metric* part : {&metrics::kIoSeconds, &metrics::kCpuWaitSeconds, &metrics::kBlockedSeconds,
                             &metrics::kDeviceWaitSeconds}) {
    if (const auto found = values.find(part->name); found != values.end())
      rest -= found->second.value = std::clamp(found->second.value, 0.0, rest);
  }
  derive(metrics::kComputeSeconds, rest);
  if (rank.suspended != 0) derive(metrics::kSuspendedSeconds, rank.time.seconds(rank.suspended));
  derive(metrics::kThreads, rank.threads.size());
  derive(metrics::kFinalized, rank.finalized ? 1 : 0);
  derive(metrics::kDropped, rank.dropped);
  if (const double before = value_of(values, metrics::kBeforeInit.seconds); before >= 0) {
    const auto since = [&](Ticks start) {
      return rank.time.seconds(rank.last_known - std::min(start, rank.last_known));
    };
    // A rank records only the part of MPI_Finalize that follows its last known time.
    const double late_part = known_or_zero(values, metrics::kFinalizeSeconds);
    if (rank.finalize_begin != 0) derive(metrics::kFinalizeSeconds, since(rank.finalize_begin) + late_part);
    derive(metrics::kUntilRunSeconds, before + known_or_zero(values, metrics::kInit.seconds));
    derive(metrics::kFromRunSeconds,
           rank.init_end == 0
               ? 0
               : since(rank.init_end) + late_part + known_or_zero(values, metrics::kAfterFinalize.seconds));
  }
  return values;
}

double value_of(const MetricValues& values, const Metric& metric) {
  const auto found = values.find(metric.name);
  return found == values.end() ? std::numeric_limits<double>::quiet_NaN() : found->second.value;
}

double known_or_zero(const MetricValues& values, const Metric& metric) {
  const double value = value_of(values, metric);
  return value > 0 ? std::min(value, 1e30) : 0;
}

MetricValues metrics_over_time(const RankData& rank) {
  MetricValues values = metrics_of(rank);
  std::erase_if(values, [](const auto& entry) {
    const Metric* const known = metrics::find(entry.first);
    return known == nullptr || !known->is_kept_over_time;
  });
  return values;
}

void subtract_sums(MetricValues& whole, const MetricValues& part) {
  for (auto& [name, metric] : whole) {
    const auto earlier = part.find(name);
    if (earlier != part.end() && metric.combine == Combine::sum)
      metric.value = std::max(0.0, metric.value - earlier->second.value);
  }
}

double combined(Combine rule, double first, double second) {
  return rule == Combine::largest ? std::max(first, second) : first + second;
}

std::uint64_t whole_number(double value) {
  return value >= 0x1p64 ? UINT64_MAX : value > 0 ? static_cast<std::uint64_t>(value) : 0;
}

}  // namespace taushim
