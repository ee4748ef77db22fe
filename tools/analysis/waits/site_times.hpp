#pragma once

#include "core/summary/summary_builder.hpp"
#include "tools/analysis/run/interval_shares.hpp"
#include "tools/analysis/waits/wait_table.hpp"

namespace taushim {

/// Something's seconds in each column of a timeline, summed over ranks.
struct DatedSeconds {
  ByColumn seconds;
  /// Not zero where an interval names it. Elsewhere its seconds are only shared out from its total.
  ByColumn listed;

  void add(const ByColumn& shares, double total, const ByColumn& lists);
};

/// The table of waits over time. Its columns add up, so the page and `report --from` agree on any window.
class SiteTimes {
 public:
  struct Site : DatedSeconds {
    ByColumn waiting;
    /// The least seconds of any of its ranks.
    ByColumn least;
    int ranks = 0;
  };

  void add(const RankData& rank, const IntervalShares& shares,
           std::span<const SummaryBuilder::CalledSite> called);
  /// After the last `add`, with the whole run's table.
  void date_waits(const WaitTable& table, const SiteIndex& index, std::span<const double> edges);

  /// The share of each site's time that is waiting, between two times.
  [[nodiscard]] WaitingShares shares_within(double from, double until, const SiteIndex& index,
                                            std::span<const double> edges) const;

  /// By their numbers in the index.
  std::map<std::uint32_t, Site> sites;

 private:
  /// The seconds of the rank that is being added, by number. They are kept for their memory.
  std::vector<ByColumn> own_;
};

}  // namespace taushim
