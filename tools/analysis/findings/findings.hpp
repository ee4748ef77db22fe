#pragma once

#include "tools/analysis/findings/causes.hpp"
#include "tools/analysis/survey/budget.hpp"
#include "tools/analysis/survey/efficiency.hpp"

namespace taushim {

/// One reason why the job is slow.
struct Finding {
  Cause cause;
  /// Its part of the budget, summed over ranks. No second is in two findings.
  double seconds = 0;
  /// How much shorter the run would be without it.
  double gain_seconds = 0;
  bool is_estimate = false;
  /// Those that lose the most. For file I/O and CPUs, those that have the trouble themselves.
  std::vector<int> ranks;
  /// The rank that others wait for and that is not waiting itself.
  std::optional<int> late_rank;
  /// Those of the ranks that cause it.
  std::vector<std::string> hosts;
  /// The MPI function, if any, and the place that the user can act on, which is `path[step]`.
  CallSite site;
  CallPath path;
  std::size_t step = 0;
  /// Seconds since MPI_Init; nothing if it held throughout.
  std::optional<double> began;
};

/// The least share of all ranks' time that is worth a finding.
constexpr double kLeastFindingShare = 0.05;

enum class Verdict : std::uint8_t {
  has_findings,
  healthy,
  // No finding, which proves nothing:
  incomplete,
  has_blind_spot,
  too_short,
  no_communication_seen,
};

struct Diagnosis {
  Budget budget;
  Efficiency efficiency{};
  /// At most five that cost time, the most first; and growing memory.
  std::vector<Finding> findings;
  Verdict verdict = Verdict::incomplete;
};

/// What a trace adds. It makes the figures exact, and leaves the reasoning as it is.
struct TraceEvidence {
  TracedWaiting waiting;
  /// By late rank.
  std::map<int, Stretch> stretches;
};

/// It needs only what a job can reduce over its tree, so the job's own summary has the same verdict as a
/// report.
Diagnosis diagnose(const JobSummary& job, const TraceEvidence* trace = nullptr);

}  // namespace taushim
