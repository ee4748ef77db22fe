#include <algorithm>

#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {
namespace {

// The rank that a site's waiting is for, where the table or the profile shows one. In a profile, it hardly
// waits there itself.
int late_rank_at(const Survey& survey, const SiteWaits& row) {
  if (!row.by_root.empty()) return row.main_root().value_or(kUnknownRank);
  const Spread& seconds = row.totals->seconds;
  if (seconds.ranks == survey.summary.ranks)
    return seconds.least < seconds.most / 2 ? row.detail->timing.quickest_rank : kUnknownRank;
  const Spread compute = survey.summary.compute();
  const bool is_busier = compute.most - compute.mean_of(compute.ranks) > row.waiting / compute.ranks / 2;
  return is_busier ? compute.rank_with_most : kUnknownRank;
}

}  // namespace

std::vector<Wait> waits_by_rank(const Survey& survey, const WaitTable& table) {
  std::map<CallSite, std::uint32_t> ids;
  for (std::uint32_t id = 0; id < survey.sites.size(); ++id) ids[survey.index.site(id)] = id;
  std::vector<Wait> waits;
  for (const SiteWaits& row : table.sites) {
    if (row.source == WaitSource::trace || row.waiting <= table.budget.total() / 10'000) continue;
    const std::uint32_t site = ids.at(*row.site);
    const int late_rank = late_rank_at(survey, row);
    const double transfer_per_call = row.transfer / static_cast<double>(row.totals->calls);
    const std::size_t first = waits.size();
    double sum = 0;
    for (const SiteProfile::OnRank& own : survey.sites[site].ranks) {
      const double seconds =
          own.seconds > 0 ? own.seconds * (1 - transfer_per_call / own.seconds_per_call) : 0;
      if (seconds <= 0 || (own.rank == late_rank && seconds < row.waiting / 20)) continue;
      waits.push_back({.rank = own.rank,
                       .site = site,
                       .late_rank = own.rank == late_rank ? kUnknownRank : late_rank,
                       .seconds = seconds});
      sum += seconds;
    }
    for (Wait& wait : std::span(waits).subspan(first)) wait.seconds *= row.waiting / sum;
  }
  return waits;
}

}  // namespace taushim
