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
  as_column,   ///< Only a column of `ranks`, since reports describe it in their own words.
  nowhere,     ///< Only analysis uses it.
};

/// A quantity with one value for each rank.
struct Metric {
  /// Also its column's heading and its JSON key, so it never changes once it is released.
  std::string_view name;
  Unit unit;
  Combine combine;
  /// Whether each interval of the run records it too.
  bool is_kept_over_time = false;
  Shown shown = Shown::everywhere;

  [[nodiscard]] constexpr MetricValue with(double value) const { return {unit, combine, value}; }
};

namespace metrics {

/// Columns come in this order, so a new metric goes at the end. `Annotations::set_metric` records its value.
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
    {"before_init_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"system_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"page_faults", Unit::count, Combine::sum, false, Shown::as_column},
    {"instructions", Unit::count, Combine::sum, false, Shown::as_column},
    {"cycles", Unit::count, Combine::sum, false, Shown::as_column},
    {"before_init_cpu_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"before_init_io_bytes", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"init_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"init_cpu_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"init_io_bytes", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"finalize_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"after_finalize_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"after_finalize_cpu_seconds", Unit::seconds, Combine::sum, false, Shown::as_column},
    {"after_finalize_io_bytes", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"file_opens", Unit::count, Combine::sum, false, Shown::as_column},
    {"files_opened", Unit::count, Combine::sum, false, Shown::as_column},
    {"name_calls", Unit::count, Combine::sum, false, Shown::as_column},
    {"tcp_bytes_sent", Unit::bytes, Combine::sum, false, Shown::as_column},
    {"until_run_seconds", Unit::seconds, Combine::largest, false, Shown::nowhere},
    {"from_run_seconds", Unit::seconds, Combine::largest, false, Shown::nowhere},
    {"main_busy_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"launcher_cpu_seconds", Unit::seconds, Combine::largest, false, Shown::nowhere},
    {"observer_cpu_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"exit_status", Unit::count, Combine::largest, false, Shown::nowhere},
    {"address_space_left_bytes", Unit::bytes, Combine::largest, false, Shown::nowhere},
    {"address_space_limit_bytes", Unit::bytes, Combine::largest, false, Shown::nowhere},
    {"device_wait_seconds", Unit::seconds, Combine::sum, true, Shown::as_column},
    {"suspended_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"whole_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
    {"whole_cpu_seconds", Unit::seconds, Combine::sum, false, Shown::nowhere},
});

/// Returns null for a metric that only a later taushim knows.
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
/// The five parts of the main thread's time outside MPI. The main thread is the one that started MPI. While
/// it sleeps, it is credited with the computing and I/O of the rank's other threads.
inline constexpr const Metric& kComputeSeconds = named("compute_seconds");
inline constexpr const Metric& kIoSeconds = named("io_seconds");
inline constexpr const Metric& kCpuWaitSeconds = named("cpu_wait_seconds");
inline constexpr const Metric& kBlockedSeconds = named("blocked_seconds");
/// In the runtime of an accelerator, spinning or asleep.
inline constexpr const Metric& kDeviceWaitSeconds = named("device_wait_seconds");
/// How long the whole process stood still, which is no part of its run.
inline constexpr const Metric& kSuspendedSeconds = named("suspended_seconds");
inline constexpr const Metric& kThreads = named("threads");
/// 1 for a rank that reached MPI_Finalize.
inline constexpr const Metric& kFinalized = named("finalized");
/// Calls, messages and requests that could not be recorded for lack of space.
inline constexpr const Metric& kDropped = named("dropped");
/// How long the main thread was ready to run but had no CPU, inside MPI too.
inline constexpr const Metric& kAllCpuWaitSeconds = named("all_cpu_wait_seconds");
/// CPU time of all threads except taushim's, including time inside MPI.
inline constexpr const Metric& kCpuSeconds = named("cpu_seconds");
/// Only for a part of a run, which has no CPU time of its own: `kSeconds` and `kCpuSeconds` of the whole.
inline constexpr const Metric& kWholeSeconds = named("whole_seconds");
inline constexpr const Metric& kWholeCpuSeconds = named("whole_cpu_seconds");
inline constexpr const Metric& kIoBytesRead = named("io_bytes_read");
inline constexpr const Metric& kIoBytesWritten = named("io_bytes_written");
/// Resident memory: the peak, the latest value, and the limit that the host's or cgroup's ranks share.
inline constexpr const Metric& kPeakMemoryBytes = named("peak_memory_bytes");
inline constexpr const Metric& kMemoryBytes = named("memory_bytes");
inline constexpr const Metric& kMemoryLimitBytes = named("memory_limit_bytes");
/// Only under `ulimit -v`, which limits each process by itself.
inline constexpr const Metric& kAddressSpaceLeftBytes = named("address_space_left_bytes");
inline constexpr const Metric& kAddressSpaceLimitBytes = named("address_space_limit_bytes");
/// The threads that compute; their work outside MPI, without spinning; and their wait for a CPU.
inline constexpr const Metric& kComputeThreads = named("compute_threads");
inline constexpr const Metric& kThreadWorkSeconds = named("thread_work_seconds");
inline constexpr const Metric& kThreadCpuWaitSeconds = named("thread_cpu_wait_seconds");
inline constexpr const Metric& kHostCpus = named("host_cpus");
/// The process's CPU time in the kernel, and its page faults, during the run.
inline constexpr const Metric& kSystemSeconds = named("system_seconds");
inline constexpr const Metric& kPageFaults = named("page_faults");
/// The main thread's, in user mode, including those inside MPI.
inline constexpr const Metric& kInstructions = named("instructions");
inline constexpr const Metric& kCycles = named("cycles");
/// Opens of files, an estimate of how many different paths those had, and calls such as stat and rename.
inline constexpr const Metric& kFileOpens = named("file_opens");
inline constexpr const Metric& kFilesOpened = named("files_opened");
inline constexpr const Metric& kNameCalls = named("name_calls");
inline constexpr const Metric& kTcpBytesSent = named("tcp_bytes_sent");
/// How long the main thread computed or did file I/O itself, or waited for a CPU to do so.
inline constexpr const Metric& kMainBusySeconds = named("main_busy_seconds");
/// The CPU time of the launcher's processes that started this rank.
inline constexpr const Metric& kLauncherCpuSeconds = named("launcher_cpu_seconds");
/// The CPU time of taushim's own measuring thread.
inline constexpr const Metric& kObserverCpuSeconds = named("observer_cpu_seconds");
/// Only for a process that failed after MPI_Finalize.
inline constexpr const Metric& kExitStatus = named("exit_status");

/// A part of the process's life outside the run: its length, its CPU time, and the bytes read and written.
struct Stage {
  const Metric& seconds;
  const Metric& cpu_seconds;
  const Metric& io_bytes;
};
inline constexpr Stage kBeforeInit{named("before_init_seconds"), named("before_init_cpu_seconds"),
                                   named("before_init_io_bytes")};
inline constexpr Stage kInit{named("init_seconds"), named("init_cpu_seconds"), named("init_io_bytes")};
inline constexpr Stage kAfterFinalize{named("after_finalize_seconds"), named("after_finalize_cpu_seconds"),
                                      named("after_finalize_io_bytes")};
inline constexpr const Metric& kFinalizeSeconds = named("finalize_seconds");
/// The process's life before the run began, and from then on.
inline constexpr const Metric& kUntilRunSeconds = named("until_run_seconds");
inline constexpr const Metric& kFromRunSeconds = named("from_run_seconds");

/// A metric that only a later taushim knows is shown everywhere, since its record describes it.
constexpr Shown shown(std::string_view name) {
  const Metric* const known = find(name);
  return known != nullptr ? known->shown : Shown::everywhere;
}

}  // namespace metrics

struct RankData;

/// The metrics that the rank recorded, plus those derived from its other records.
MetricValues metrics_of(const RankData& rank);
/// Returns NaN if `values` lacks the metric.
double value_of(const MetricValues& values, const Metric& metric);
/// Returns zero instead, and keeps the value of a damaged file within the range of a float.
double known_or_zero(const MetricValues& values, const Metric& metric);
/// The metrics of `metrics_of` that are also kept for each interval.
MetricValues metrics_over_time(const RankData& rank);

/// Subtracts `part` from the metrics of `whole` that combine by sum. None goes below zero.
void subtract_sums(MetricValues& whole, const MetricValues& part);
double combined(Combine rule, double first, double second);
/// Converts a count to an integer with clamping, since a damaged file may hold any value.
std::uint64_t whole_number(double value);

}  // namespace taushim
