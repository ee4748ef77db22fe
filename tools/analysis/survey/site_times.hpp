#pragma once

#include "core/summary/summary_builder.hpp"
#include "tools/analysis/run/interval_shares.hpp"

namespace taushim {

/// Something's seconds in each column of a timeline, summed over ranks.
struct DatedSeconds {
  ByColumn seconds;
  /// Not zero where an interval names it. Elsewhere its seconds are only shared out from its total.
  ByColumn listed;

  void add(const ByColumn& shares, double total, const ByColumn& lists);
};

/// Each MPI site's seconds over time. Its columns add up, so the page and `report --from` agree on any
/// window.
class SiteTimes {
 public:
  struct Site : DatedSeconds {
    /// Empty until `date_waits`.
    ByColumn waiting;
    /// The least seconds of any of its ranks.
    ByColumn least;
    int ranks = 0;
  };

  void add(const RankData& rank, const IntervalShares& shares,
           std::span<const SummaryBuilder::CalledSite> called);

  /// By their numbers in the index.
  std::map<std::uint32_t, Site> sites;

 private:
  /// The seconds of the rank that is being added, by number. They are kept for their memory.
  std::vector<ByColumn> own_;
};

}  // namespace taushim
