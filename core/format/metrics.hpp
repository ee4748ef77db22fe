#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/format/records.hpp"

namespace taushim {

using format::Combine;
using format::Unit;

struct MetricValue {
  Unit unit = Unit::count;
  Combine combine = Combine::sum;
  double value = 0;
};
/// By name. A metric that was not measured has no entry.
using MetricValues = std::map<std::string, MetricValue, std::less<>>;

enum class Shown : std::uint8_t {
  everywhere,  ///< A column of `ranks`, a line of the summary, reports and `diff`, and an event in TAU's
               ///< profiles.
  as_column,   ///< Only the column, since reports have their own words for it.
  nowhere,     ///< Only analysis uses it.
};

/// A figure that each rank has one of.
struct Metric {
  /// Also its column's heading and its JSON key, so it never changes once it is released.
  std::string_view name;
  Unit unit;
  Combine combine;
  /// Whether each interval has it as well.
  bool is_kept_over_time = false;
  Shown shown = Shown::everywhere;

  [[nodiscard]] constexpr MetricValue with(double value) const { return {unit, combine, value}; }
};

namespace metrics {

/// Columns come in this order, so a new metric goes at the end. `Recorder::set_metric` records its value.
inline constexpr auto kAll = std::to_array<Metric>({
    {"seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"mpi_seconds", Unit::seconds, Combine::sum, true, Shown::as_column},
    {"compute_seconds", Unit::seconds, Combine::sum, true, Shown::nowhere},
    {"threads", Unit::count, Combine::sum, false, Shown::as_column},
    {"finalized", Unit::count, Combine::sum, false, Shown::as_column},
    {"dropped", Unit::count, Combine::sum, false, Shown::as_column},
    {"cpu_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"cpu_wait_seconds", Unit::seconds, Combine::sum, true, Shown::as_column},
    {"io_seconds", Unit::seconds, Combine::sum, true, Shown::as_column},
    {"io_bytes_read", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"io_bytes_written", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"peak_memory_bytes", Unit::bytes, Combine::largest, false, Shown::as_column},
    {"compute_threads", Unit::count, Combine::sum, false, Shown::as_column},
    {"memory_bytes", Unit::bytes, Combine::largest, true, Shown::as_column},
    {"blocked_seconds", Unit::seconds, Combine::sum, true, Shown::as_column},
    {"outside_mpi_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"all_cpu_wait_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"thread_work_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"thread_cpu_wait_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"host_cpus", Unit::count, Combine::largest, false, Shown::nowhere},
    {"memory_limit_bytes", Unit::bytes, Combine::largest, false, Shown::nowhere},
});

/// Null for one that only a later taushim knows.
constexpr const Metric* find(std::string_view name) {
  for (const Metric& metric : kAll) {
    if (metric.name == name) return &metric;
  }
  return nullptr;
}

/// A name that the table lacks does not compile.
consteval const Metric& named(std::string_view name) { return *find(name); }

/// The run, from the end of MPI_Init to the start of MPI_Finalize; and its parts inside and outside MPI.
inline constexpr const Metric& kSeconds = named("seconds");
inline constexpr const Metric& kMpiSeconds = named("mpi_seconds");
inline constexpr const Metric& kOutsideMpiSeconds = named("outside_mpi_seconds");
/// The four parts of the time outside MPI, as the thread that started MPI spends it. While it sleeps, it
/// takes on what the rank's other threads do.
inline constexpr const Metric& kComputeSeconds = named("compute_seconds");
inline constexpr const Metric& kIoSeconds = named("io_seconds");
inline constexpr const Metric& kCpuWaitSeconds = named("cpu_wait_seconds");
inline constexpr const Metric& kBlockedSeconds = named("blocked_seconds");
inline constexpr const Metric& kThreads = named("threads");
/// 1 for a rank that reached MPI_Finalize.
inline constexpr const Metric& kFinalized = named("finalized");
/// Calls, messages and requests that found no room.
inline constexpr const Metric& kDropped = named("dropped");
/// How long the main thread was ready to run but had no CPU, inside MPI too.
inline constexpr const Metric& kAllCpuWaitSeconds = named("all_cpu_wait_seconds");
/// Of all threads but ours, inside MPI too.
inline constexpr const Metric& kCpuSeconds = named("cpu_seconds");
inline constexpr const Metric& kIoBytesRead = named("io_bytes_read");
inline constexpr const Metric& kIoBytesWritten = named("io_bytes_written");
/// Resident memory: the most, the latest, and what the rank's host or control group allows its ranks
/// together.
inline constexpr const Metric& kPeakMemoryBytes = named("peak_memory_bytes");
inline constexpr const Metric& kMemoryBytes = named("memory_bytes");
inline constexpr const Metric& kMemoryLimitBytes = named("memory_limit_bytes");
/// The threads that compute; their work outside MPI, without spinning; and their wait for a CPU.
inline constexpr const Metric& kComputeThreads = named("compute_threads");
inline constexpr const Metric& kThreadWorkSeconds = named("thread_work_seconds");
inline constexpr const Metric& kThreadCpuWaitSeconds = named("thread_cpu_wait_seconds");
inline constexpr const Metric& kHostCpus = named("host_cpus");

/// A metric that only a later taushim knows is shown everywhere, since its record describes it.
constexpr Shown shown(std::string_view name) {
  const Metric* const known = find(name);
  return known != nullptr ? known->shown : Shown::everywhere;
}

}  // namespace metrics

struct RankData;

/// Those that the rank recorded, and those that follow from its other records.
MetricValues metrics_of(const RankData& rank);
/// Not a number if `values` lacks it.
double value_of(const MetricValues& values, const Metric& metric);
/// Those of them that intervals have.
MetricValues metrics_over_time(const RankData& rank);

/// Takes an earlier part's values out of those that add up. None goes below zero.
void subtract_sums(MetricValues& whole, const MetricValues& part);
/// Makes one value of two, by the metric's rule.
double combined(Combine rule, double first, double second);
/// A count or a number of bytes as an integer. A damaged file may hold any value.
std::uint64_t whole_number(double value);

}  // namespace taushim
