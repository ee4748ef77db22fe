#pragma once

#include "tools/analysis/findings/findings.hpp"
#include "tools/analysis/symbols/user_frame.hpp"

namespace taushim {

/// What the causes' `find` functions share. A second is blamed on one cause only, so each takes what it
/// explains.
class FindingSearch {
 public:
  /// Seconds for each of `job.facts`.
  using ByRank = std::vector<double>;

  /// Waiting that a cause has taken.
  struct Taken {
    double seconds = 0;
    /// Where most of it is; null for MPI_Finalize.
    const SiteShare* site = nullptr;
    std::size_t other_sites = 0;
    bool is_estimate = true;
  };

  FindingSearch(const JobSummary& summary, TimeAccount time, const TraceEvidence* evidence);

  /// Whether a loss, summed over ranks, is worth a finding.
  [[nodiscard]] bool matters(double seconds) const;
  /// That no finding has taken.
  [[nodiscard]] double waiting() const;
  /// The part of that which the busiest rank has too, for each rank. No difference in load explains it.
  [[nodiscard]] double waiting_of_all() const;

  /// Takes up to `seconds` of waiting, first where `late_rank` itself waits least.
  Taken take_waiting(double seconds, std::optional<int> late_rank = {});
  /// Takes `own` seconds outside MPI from each rank, with the waiting that they cause, if that matters. Up to
  /// `taking_turns` seconds of the waiting that all ranks share may be blamed on them too. Fills in the
  /// finding's figures, ranks and hosts.
  std::optional<Finding> take_outside_mpi(const ByRank& own, double taking_turns);
  /// How much sooner the last rank would be done if each had `own` seconds less.
  [[nodiscard]] double gain_without(const ByRank& own) const;

  template <class Figure>
  [[nodiscard]] ByRank for_each_rank(Figure figure) const {
    ByRank seconds;
    seconds.reserve(job.facts.size());
    for (const RankFacts& rank : job.facts) seconds.push_back(figure(rank));
    return seconds;
  }
  /// Those that have at least a quarter as much as the worst.
  [[nodiscard]] std::vector<int> worst_ranks(const ByRank& seconds) const;
  /// Each rank's time at a site, as far as it is among the rank's costliest.
  [[nodiscard]] ByRank seconds_at(const SiteShare& share) const;
  [[nodiscard]] const RankFacts& facts_of(int rank) const;
  [[nodiscard]] std::vector<std::string> hosts_of(const std::vector<int>& ranks) const;
  [[nodiscard]] std::optional<Stretch> stretch_of(int rank) const;
  /// When this part of the ranks' time became large.
  [[nodiscard]] std::optional<double> onset_of(double TimeSeries::Bin::*part) const;
  /// Gives the finding the costliest of `paths`, and the place on it that the user can act on.
  void locate(Finding& finding, const std::string& function, const Paths& paths) const;
  void locate(Finding& finding, const SiteShare* share) const;

  const JobSummary& job;
  /// What no finding has taken.
  TimeAccount account;
  /// Each rank's seconds outside MPI that no finding has taken.
  ByRank outside;
  /// Ranks whose threads have been found to share CPUs. They then idle for one another, which is the same
  /// fault.
  std::set<int> crowded_ranks;
  const bool has_trace;
  std::vector<Finding> findings;

 private:
  const TraceEvidence* trace_;
  UserFrames user_frames_;
};

double sum_of(const FindingSearch::ByRank& seconds);
std::size_t index_of_most(const FindingSearch::ByRank& seconds);

}  // namespace taushim
