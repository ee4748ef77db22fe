#include "tools/analysis/waits/dated_waits.hpp"

#include <algorithm>
#include <numeric>

namespace taushim {
namespace {

// Adds `amount` to `levels` at an even rate over time, except that no column goes past its limit. Returns
// what does not fit.
double fill_evenly(ByColumn& levels, double amount, const ByColumn& limits, std::span<const double> edges) {
  const auto length = [&](std::size_t column) { return edges[column + 1] - edges[column]; };
  const auto room = [&](std::size_t column) { return std::max(0.0, limits[column] - levels[column]); };
  std::vector<std::size_t> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t column) { return room(column) / length(column); });
  double time_left = edges.back() - edges.front();
  for (const std::size_t column : order) {
    const double taken =
        std::min(room(column), amount * length(column) / std::max(time_left, length(column)));
    levels[column] += taken;
    amount -= taken;
    time_left -= length(column);
  }
  return amount;
}

}  // namespace

// Transfer is taken to go on at an even rate. Where the quickest rank's time is too short for that, the
// transfer must have been at other times.
void date_waits(SiteTimes& times, const WaitTable& table, const SiteIndex& index,
                std::span<const double> edges) {
  std::map<CallSite, const SiteWaits*> rows;
  for (const SiteWaits& row : table.sites) rows[*row.site] = &row;
  for (auto& [number, site] : times.sites) {
    site.waiting.assign(site.seconds.size(), 0);
    const auto row = rows.find(index.site(number));
    if (row == rows.end() || !(row->second->waiting > 0)) continue;
    const double share = row->second->transfer / (row->second->transfer + row->second->waiting);
    ByColumn transfer(site.seconds.size()), quickest;
    add_scaled(quickest, site.least, site.ranks);
    const double rest =
        fill_evenly(transfer, share * std::reduce(site.seconds.begin(), site.seconds.end()), quickest, edges);
    fill_evenly(transfer, rest, site.seconds, edges);
    std::ranges::transform(site.seconds, transfer, site.waiting.begin(),
                           [](double all, double moving) { return std::max(0.0, all - moving); });
  }
}

WaitingShares waiting_shares_within(const SiteTimes& times, double from, double until, const SiteIndex& index,
                                    std::span<const double> edges) {
  WaitingShares shares;
  for (const auto& [number, site] : times.sites) {
    double seconds = 0, waiting = 0;
    for (std::size_t i = 0; i < site.seconds.size(); ++i) {
      const double inside =
          std::max(0.0, std::min(until, edges[i + 1]) - std::max(from, edges[i])) / (edges[i + 1] - edges[i]);
      seconds += inside * site.seconds[i];
      waiting += inside * site.waiting[i];
    }
    if (seconds > 0) shares[index.site(number)] = waiting / seconds;
  }
  return shares;
}

}  // namespace taushim
