#pragma once

#include <array>
#include <cmath>
#include <set>
#include <string>
#include <string_view>

#include "core/summary/job_summary.hpp"
#include "core/summary/thread_activity.hpp"

// What a running job asks of `taushim-helper`, so that no code for symbols, analysis or reports is in a rank.
// The rank runs it with `kWord` as its argument and the encoded request as its input, and reads its output.
namespace taushim {

namespace status {
/// Ranks must all have waited together for this long before a cycle of waits is reported.
constexpr double kSettledSeconds = 2;
}  // namespace status

/// System calls that a seccomp filter may answer by killing their caller.
enum class RiskyCall : std::uint8_t { perf_event_open, sched_setattr };
/// The helper that is given such a word makes that call, and answers if it is still alive.
inline constexpr std::array<std::string_view, 2> kRiskyCallWords = {"perf_event_open", "sched_setattr"};

/// One look at an accelerator. A figure that its driver does not give is NaN.
struct DeviceReading {
  std::string name;
  std::string near_cpus;
  /// The share of the last moments in which any kernel ran.
  double busy_share = NAN;
  double memory_bytes = NAN;
  /// A driver gives either the energy so far or the power.
  double joules = NAN;
  double watts = NAN;
  bool lists_processes = false;
  std::vector<std::int32_t> pids;
};
TAUSHIM_FIELDS(DeviceReading, name, near_cpus, busy_share, memory_bytes, joules, watts, lists_processes, pids)

/// The answer is an encoded vector of `DeviceReading`.
struct DevicesRequest {
  static constexpr std::string_view kWord = "devices";
};

/// The answer is an encoded `SymbolTable`.
struct NamesRequest {
  static constexpr std::string_view kWord = "names";
  std::set<Frame> frames;
  /// A path to the running program that still leads to it if its file has been replaced.
  std::string program;
};
TAUSHIM_FIELDS(NamesRequest, frames, program)

/// The answer is the summary that is printed at the end of the job, a NUL, and the run's record if all of its
/// ranks have finished.
struct SummaryRequest {
  static constexpr std::string_view kWord = "summary";
  JobSummary summary;
  /// Where the results are. `run` is empty if rank 0 has no folder.
  std::string run;
  std::string profiles;
  std::string traces;
};
TAUSHIM_FIELDS(SummaryRequest, summary, run, profiles, traces)

/// The answer is the thread's line of the status.
struct StuckThreadRequest {
  static constexpr std::string_view kWord = "stuck-thread";
  /// The rank's live data.
  std::string block;
  status::ThreadActivity thread;
  bool finds_names = true;
};
TAUSHIM_FIELDS(StuckThreadRequest, block, thread, finds_names)

/// The answer is the status of the whole job, as one of its ranks finds it.
struct StuckJobRequest {
  static constexpr std::string_view kWord = "stuck-job";
  std::string run;
  int rank = 0;
  int world_size = 0;
  bool finds_names = true;
};
TAUSHIM_FIELDS(StuckJobRequest, run, rank, world_size, finds_names)

}  // namespace taushim
