#pragma once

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

/// The helper calls perf_event_open, and answers if that has not killed it.
struct SamplingRequest {
  static constexpr std::string_view kWord = "sampling";
};

/// The answer is an encoded `SymbolTable`.
struct NamesRequest {
  static constexpr std::string_view kWord = "names";
  std::set<Frame> frames;
  /// A path to the running program that still leads to it if its file has been replaced.
  std::string program;
};
TAUSHIM_FIELDS(NamesRequest, frames, program)

/// The answer is the summary that is printed at the end of the job.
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
