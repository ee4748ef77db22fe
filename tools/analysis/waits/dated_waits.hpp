// The table of waits over time.
#pragma once

#include "tools/analysis/survey/site_times.hpp"
#include "tools/analysis/waits/wait_table.hpp"

namespace taushim {

/// Fills in each site's `waiting`, from the whole run's table.
void date_waits(SiteTimes& times, const WaitTable& table, const SiteIndex& index,
                std::span<const double> edges);

/// The share of each site's time that is waiting, between two times. Call `date_waits` first.
WaitingShares waiting_shares_within(const SiteTimes& times, double from, double until, const SiteIndex& index,
                                    std::span<const double> edges);

}  // namespace taushim
