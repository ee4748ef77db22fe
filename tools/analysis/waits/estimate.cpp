#include <algorithm>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/waits/wait_states.hpp"

// No rank leaves a barrier or its like before the last has come, so there the time beyond the quickest
// rank's is waiting. At other blocking sites it may as well be transfer, so it counts only as far as the rank
// had less to compute than the busiest.
namespace taushim {
namespace {

enum class Blocking : std::uint8_t { never, for_everyone, for_some };

Blocking blocking_of(const Survey& survey, std::uint32_t site) {
  const CallKind kind = kind_of_call(survey.index.site(site).function);
  const std::size_t ranks = survey.sites[site].ranks.size();
  if (kind.shape() > CallShape::point_to_point || kind.mode != CallMode::blocks || ranks == 0)
    return Blocking::never;
  return kind.shape() == CallShape::all_to_all && ranks > 1 ? Blocking::for_everyone : Blocking::for_some;
}

// Calls `visit(rank, seconds, quickest rank)` for each rank that spends longer at the site than it would at
// the quickest one's pace.
template <class Visit>
void for_each_excess(const SiteProfile& site, bool absent_ranks_take_no_time, Visit visit) {
  const auto quickest = *std::min_element(site.ranks.begin(), site.ranks.end(), [](auto& a, auto& b) {
    return a.seconds_per_call < b.seconds_per_call;
  });
  const double pace = absent_ranks_take_no_time ? 0 : quickest.seconds_per_call;
  for (const SiteProfile::OnRank& own : site.ranks) {
    if (own.seconds_per_call > pace)
      visit(own.rank, own.seconds * (1 - pace / own.seconds_per_call), quickest.rank);
  }
}

}  // namespace

WaitStates estimate_waits(const Survey& survey) {
  WaitStates states;
  std::vector<Blocking> blocking;
  std::size_t most_waits = 0;
  for (std::uint32_t site = 0; site < survey.sites.size(); ++site) {
    if (blocking.emplace_back(blocking_of(survey, site)) != Blocking::never)
      most_waits += survey.sites[site].ranks.size();
  }
  states.waits.reserve(most_waits);

  const Spread compute = survey.summary.compute();
  const auto ranks = static_cast<std::size_t>(survey.ranks.back().rank) + 1;
  std::vector<double> slack(ranks);
  std::vector<double> claimed(ranks);
  for (const RankTime& time : survey.ranks) {
    if (time.rank != compute.rank_with_most) slack[time.rank] = compute.most - time.compute();
  }
  const auto for_each_uncertain_excess = [&](std::uint32_t site, auto visit) {
    for_each_excess(survey.sites[site], survey.sites[site].ranks.size() < survey.ranks.size(), visit);
  };
  for (std::uint32_t site = 0; site < blocking.size(); ++site) {
    if (blocking[site] == Blocking::for_some) {
      for_each_uncertain_excess(site, [&](int rank, double seconds, int) { claimed[rank] += seconds; });
    } else if (blocking[site] == Blocking::for_everyone) {
      for_each_excess(survey.sites[site], false, [&](int rank, double seconds, int quickest) {
        states.waits.push_back({.rank = rank, .site = site, .late_rank = quickest, .seconds = seconds});
        slack[rank] -= seconds;
      });
    }
  }
  for (std::uint32_t site = 0; site < blocking.size(); ++site) {
    if (blocking[site] != Blocking::for_some) continue;
    for_each_uncertain_excess(site, [&](int rank, double seconds, int) {
      if (slack[rank] <= 0) return;
      states.waits.push_back({.rank = rank,
                              .site = site,
                              .late_rank = compute.rank_with_most,
                              .seconds = seconds * std::min(1.0, slack[rank] / claimed[rank])});
    });
  }
  return states;
}

}  // namespace taushim
