#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/analysis/findings/search.hpp"

// Faults in which some ranks idle because others are late.
namespace taushim {
namespace {

// Nothing where a ratio would mislead.
std::optional<double> telling_ratio(double late, double others) {
  if (others <= 0 || late < 1.05 * others || late > 50 * others) return std::nullopt;
  return late / others;
}

double mean_compute(const Survey& survey, const std::vector<int>& ranks) {
  double sum = 0;
  for (const int rank : ranks) sum += survey.time_of(rank).compute();
  return sum / static_cast<double>(ranks.size());
}

// The ranks that hold the others up; empty if all take turns at it.
std::vector<int> culprits_of(const Survey& survey, const WaitGroup& group) {
  const double most = group.seconds * 2 / 3;
  if (group.seconds_for_late_rank < most) {
    const bool has_late_rank =
        std::binary_search(group.culprits.begin(), group.culprits.end(), group.late_rank);
    return has_late_rank && group.seconds_for_culprits >= most ? group.culprits : std::vector<int>();
  }
  // A wait is blamed on the very last rank, but others that compute nearly as long would take its place.
  const double late = survey.time_of(group.late_rank).compute();
  const double lead = late - mean_compute(survey, group.ranks);
  const bool explains_the_wait = lead > group.seconds_of_ranks / static_cast<double>(group.ranks.size()) / 2;
  std::vector<int> culprits;
  for (const RankTime& time : survey.ranks) {
    const bool is_alike = explains_the_wait && std::abs(time.compute() - late) < lead / 4 &&
                          !std::binary_search(group.ranks.begin(), group.ranks.end(), time.rank);
    if (is_alike || time.rank == group.late_rank) culprits.push_back(time.rank);
  }
  return culprits;
}

std::optional<double> compute_ratio_of(const Survey& survey, const WaitGroup& group) {
  if (group.cause.before == kNoSite)
    return telling_ratio(survey.time_of(group.late_rank).compute(), mean_compute(survey, group.ranks));
  // While the late rank was busy and the others were not yet waiting, they were busy too.
  return telling_ratio(group.cause_seconds, group.cause_seconds - group.seconds_for_cause);
}

void report_waiting(FindingSearch& search, const WaitGroup& group, std::size_t other_sites) {
  const Survey& survey = search.survey;
  search.findings.push_back({.cause = causes::Waiting{group, other_sites, culprits_of(survey, group),
                                                      compute_ratio_of(survey, group)},
                             .seconds = group.seconds,
                             .is_estimate = group.kind == WaitKind::imbalance,
                             .ranks = group.ranks,
                             .seconds_of_ranks = group.seconds_of_ranks,
                             .site = group.site,
                             .late_rank = group.late_rank});
}

}  // namespace

void causes::Waiting::find(FindingSearch& search) {
  std::vector<std::vector<const Wait*>> by_site(search.unexplained.size());
  std::vector<double> seconds(by_site.size());
  for (const Wait& wait : search.waits.waits) {
    // Another fault may have taken the site, and a site that is not measured has no entry.
    if (wait.site >= by_site.size() ||
        search.unexplained[wait.site] <= search.survey.sites[wait.site].totals.seconds.sum / 2)
      continue;
    by_site[wait.site].push_back(&wait);
    seconds[wait.site] += wait.seconds;
  }
  // One cause can be spread over many sites, none of which matters alone.
  std::vector<const Wait*> scattered;
  std::size_t scattered_sites = 0;
  double scattered_seconds = 0;
  for (std::size_t site = 0; site < by_site.size(); ++site) {
    search.unexplained[site] -= seconds[site];
    if (search.matters(seconds[site])) {
      report_waiting(search, sum_waits(by_site[site]), 0);
    } else if (seconds[site] > 0) {
      scattered.insert(scattered.end(), by_site[site].begin(), by_site[site].end());
      ++scattered_sites;
      scattered_seconds += seconds[site];
    }
  }
  if (search.matters(scattered_seconds)) report_waiting(search, sum_waits(scattered), scattered_sites - 1);
}

void causes::EarlyFinish::find(FindingSearch& search) {
  const Survey& survey = search.survey;
  if (!survey.unfinished_ranks.empty()) return;
  const Spread measured = survey.summary.measured();
  std::vector<double> idle(static_cast<std::size_t>(survey.ranks.back().rank) + 1);
  for (const RankTime& time : survey.ranks) idle[time.rank] = measured.most - time.measured;
  const double seconds = measured.most * measured.ranks - measured.sum;
  if (!search.matters(seconds)) return;
  const auto [ranks, seconds_of_ranks] = worst_ranks(idle);
  search.findings.push_back({.cause = EarlyFinish(),
                             .seconds = seconds,
                             .ranks = ranks,
                             .seconds_of_ranks = seconds_of_ranks,
                             .late_rank = measured.rank_with_most});
}

}  // namespace taushim
