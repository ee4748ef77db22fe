#pragma once

#include "tools/analysis/survey/efficiency.hpp"
#include "tools/analysis/verdict/causes.hpp"
#include "tools/analysis/verdict/groups.hpp"
#include "tools/analysis/verdict/phases.hpp"
#include "tools/analysis/waits/wait_table.hpp"

namespace taushim {

enum class Confidence : std::uint8_t {
  possible,  ///< Another cause would look the same.
  likely,    ///< The loss is measured, and its cause is inferred.
  measured,  ///< The cause itself was seen.
};

/// What the first advice changes.
enum class Remedy : std::uint8_t { launch, build, input, code };

/// One reason why the job is slow.
struct Finding {
  causes::Any cause;
  Confidence confidence = Confidence::likely;
  /// Nothing if no change is advised.
  std::optional<Remedy> remedy;
  /// The ranks' time that it takes. No second is in two findings.
  double seconds = 0;
  /// How much shorter the job would be if the cause took no time at all, and after following the advice.
  double gain_limit = 0;
  std::optional<double> gain;
  bool is_estimate = false;
  /// Those that lose the most. For causes outside MPI, those that have the trouble themselves.
  std::vector<int> ranks;
  /// The rank that others wait for and that is not waiting itself.
  std::optional<int> late_rank;
  /// Those of the ranks that cause it.
  std::vector<std::string> hosts;
  /// The MPI function, if any, and the place that the user can act on, which is `path[step]`.
  CallSite site;
  CallPath path;
  std::size_t step = 0;
  Dates dates;

  /// Whether the place is in source that the user has at hand.
  [[nodiscard]] bool has_source() const;
};

enum class Verdict : std::uint8_t {
  has_findings,
  healthy,
  // No finding, which proves nothing:
  unexplained,
  unsampled,
  uses_devices,
  failed,
  stalled,
  incomplete,
  has_blind_spot,
  too_short,
  no_communication_seen,
};

/// Time that is not the program's own computing, and that no finding accounts for. Summed over ranks.
struct Unexplained {
  double waiting = 0;
  double transfer = 0;
  double other = 0;
  /// The kind of work that has most of `other`, if one does.
  std::optional<WorkKind> main_other;

  [[nodiscard]] double total() const { return waiting + transfer + other; }
};

/// It refers to the job's summary.
struct Diagnosis {
  WaitTable waits;
  Efficiency efficiency{};
  Groups groups;
  std::vector<Phase> phases;
  /// The one that gains the most comes first.
  std::vector<Finding> findings;
  Unexplained unexplained;
  /// The seconds that samples show to be the program's own optimised computing, and its hottest function.
  double own_computing = 0;
  std::optional<Culprit> hottest;
  Verdict verdict = Verdict::incomplete;

  [[nodiscard]] const Budget& budget() const { return waits.budget; }
};

/// What a trace adds. It makes the waits exact and names their roots, and leaves the rules as they are.
struct TraceEvidence {
  TracedWaits waits;
  std::map<int, TracedRank> late_ranks;
};

/// It needs only what a job can reduce over its tree, so the job's own summary has the same verdict as a
/// report.
Diagnosis diagnose(const JobSummary& job, const TraceEvidence* trace = nullptr,
                   const WaitingShares* dated = nullptr);

}  // namespace taushim
