#pragma once

#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/analysis/verdict/findings.hpp"
#include "tools/analysis/verdict/loads.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {

/// What the rules share. A rule that has evidence for its cause claims that cause's seconds, so that none is
/// blamed twice. What no rule claims stays unexplained.
class Inquiry {
 public:
  /// Waiting that a rule has claimed.
  struct Claimed {
    double seconds = 0;
    /// Where most of it is; null for MPI_Finalize.
    const SiteWaits* site = nullptr;
    std::size_t other_sites = 0;

    [[nodiscard]] bool is_estimate() const { return site != nullptr && site->source != WaitSource::trace; }
  };

  /// The arguments must outlive this.
  Inquiry(const JobSummary& summary, const Groups& rank_groups, WaitTable table, const TraceEvidence* trace);

  /// Whether a loss, summed over ranks, is worth a finding.
  [[nodiscard]] bool matters(double seconds, double least_share = thresholds::kLeastShare) const;
  /// The waiting that is still unclaimed.
  [[nodiscard]] double waiting() const;
  /// The seconds of that which even the busiest rank waits. No difference in total load explains them.
  [[nodiscard]] double waiting_of_all() const { return loads.waiting_beyond_totals(waiting()); }
  /// Each rank's unclaimed seconds of these kinds.
  [[nodiscard]] ByRank seconds_of(Kinds kinds) const;
  /// The kinds that have been taken out of `loads`.
  [[nodiscard]] Kinds delays() const { return delays_; }

  /// Claims up to `seconds` of waiting: first at the sites with these keys, then where `late_rank` waits
  /// least.
  Claimed claim_waiting(double seconds, std::optional<int> late_rank = {},
                        const std::vector<std::uint32_t>& first = {});
  /// Claims time that is no part of the program's work, with the waiting that it causes, if that matters. Up
  /// to `taking_turns` seconds of the waiting that all ranks have may be due to it too. `own` has each rank's
  /// seconds. Returns a finding with its figures, ranks and hosts, or null.
  Finding* claim_delay(Kinds kinds, const ByRank& own, double least_share, double taking_turns = 0);
  /// The same for work that is done too slowly. It stays in `loads`, since it may be uneven as well.
  Finding* claim_slow_work(Kinds kinds, double least_share);
  /// Claims all that these ranks do outside MPI, up to `seconds` each.
  void claim_work_of(const std::vector<std::size_t>& ranks, double seconds);

  template <class Figure>
  [[nodiscard]] ByRank for_each_rank(Figure figure) const {
    ByRank seconds;
    seconds.reserve(job.facts.size());
    for (const RankFacts& rank : job.facts) seconds.push_back(figure(rank));
    return seconds;
  }
  /// Those that a finding lists for these losses.
  [[nodiscard]] std::vector<int> worst_ranks(const ByRank& seconds) const;
  /// Each rank's time at a site, as far as it is among the rank's costliest.
  [[nodiscard]] ByRank seconds_at(const SiteWaits& row) const;
  /// Null if the rank has no data.
  [[nodiscard]] const RankFacts* facts_of(int rank) const;
  [[nodiscard]] std::vector<std::string> hosts_of(const std::vector<int>& ranks) const;
  [[nodiscard]] std::optional<TracedRank> traced(int rank) const;
  /// Gives the finding the site, and on one of its paths the place that the user can act on. That is the
  /// path with this key if the site has it, and otherwise the costliest.
  void locate(Finding& finding, const SiteWaits* row, std::uint32_t path_key = 0) const;
  static void locate(Finding& finding, const std::optional<Culprit>& culprit);

  const JobSummary& job;
  const Groups& groups;
  /// What no rule has claimed. Its budget stays whole.
  WaitTable waits;
  Loads loads;
  /// Ranks whose threads have been found to share CPUs. They then idle for one another, which is the same
  /// fault.
  std::set<int> crowded_ranks;
  /// The unclaimed time that idle threads cost the ranks. The budget counts it as computing.
  double idle_thread_seconds = 0;
  std::vector<Finding> findings;

 private:
  void settle(Kinds kinds, const ByRank& own);

  const TraceEvidence* trace_;
  UserFrames user_frames_;
  std::vector<std::array<float, kWorkKinds>> unclaimed_;
  Kinds delays_{};
};

}  // namespace taushim
