#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/format/trace/trace.hpp"
#include "tools/analysis/waits/team.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// Who waited for whom in a trace, in a form that can be stored. It is the same for any team.
struct TraceAnalysis {
  /// The site numbers in `waits` and `critical_path` are indices into this.
  std::vector<CallSite> sites;
  /// Without their `root_rank`.
  std::vector<Wait> waits;
  std::vector<CriticalStep> critical_path;
  /// Warnings about journals that ended early, and about a critical path that could not be followed.
  std::vector<std::string> warnings;

  /// Sorts the waits by rank and site, and the critical path's steps by cost.
  void sort();
};
TAUSHIM_FIELDS(TraceAnalysis, sites, waits, critical_path, warnings)

/// How much of the run the trace covers. `horizon` is the earliest time at which a thread's events were cut
/// off. After it we cannot tell which rank was late.
struct TraceExtent {
  trace::Nanoseconds horizon = UINT64_MAX;
  /// The least share of a rank's run that lies before the horizon.
  double coverage = 1;

  /// If the trace covers less, reports use the estimate from the profile.
  [[nodiscard]] bool is_enough() const { return coverage >= 0.9; }
};
TAUSHIM_FIELDS(TraceExtent, horizon, coverage)

// All processes of the team call these together, each with its share of the trace: some ranks, which come
// after those of the process before.

TraceExtent extent_of(const trace::Trace& share, Team& team);

/// Only process 0 gets the result. A rank's replay stays within `lead` events of the slowest one's, which
/// bounds memory; by default that depends on the number of ranks.
TraceAnalysis analyze_trace(const trace::Trace& share, trace::Nanoseconds horizon, Team& team,
                            std::size_t lead = 0);

}  // namespace taushim
