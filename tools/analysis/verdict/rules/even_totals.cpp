// The waiting that is left when no rank has been shown to have more work in all.
#include <algorithm>
#include <numeric>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

// Each rank's work, in windows of which two make up a spell of one speed.
std::vector<ByRank> work_by_window(const Inquiry& inquiry) {
  const double slice_seconds = inquiry.job.measured().most / RankFacts::kSlices;
  const std::size_t width =
      std::clamp<std::size_t>(whole_number(std::round(thresholds::kSpeedSpellSeconds / 2 / slice_seconds)), 1,
                              RankFacts::kSlices / 2);
  std::vector<ByRank> windows;
  for (std::size_t first = 0; first < RankFacts::kSlices; first += width) {
    const std::size_t last = std::min(first + width, RankFacts::kSlices);
    windows.push_back(inquiry.for_each_rank([&](const RankFacts& rank) {
      return std::accumulate(rank.slices.begin() + first, rank.slices.begin() + last, 0.0) / UINT8_MAX *
             slice_seconds;
    }));
  }
  return windows;
}

// The seconds by which the slowest rank trails the mean, as far as a core's speed could explain them: the
// ratio is within that of speeds, and the rank is slow in a neighbouring window too.
double lag_within_speeds(const Inquiry& inquiry) {
  const std::vector<ByRank> work = work_by_window(inquiry);
  std::vector<ByRank> means;
  means.reserve(work.size());
  for (const ByRank& window : work) means.push_back(inquiry.loads.group_means(window));
  // Where a slice outlasts a spell, a rank that is late in one need not be late in the next.
  const bool are_windows_long =
      inquiry.job.measured().most / RankFacts::kSlices > thresholds::kSpeedSpellSeconds;
  double sum = 0;
  for (std::size_t window = 0; window < work.size(); ++window) {
    double lag = 0;
    for (std::size_t i = 0; i < work[window].size(); ++i) {
      const auto lead_in = [&](std::size_t at) {
        return at < work.size() && means[at][i] > 0 ? work[at][i] / means[at][i] - 1 : 0;
      };
      const auto size = static_cast<double>(inquiry.groups.all[inquiry.groups.of_rank[i]].members.size());
      const double others = (means[window][i] * size - work[window][i]) / std::max(1.0, size - 1);
      const double lasting = are_windows_long ? HUGE_VAL : std::max(lead_in(window - 1), lead_in(window + 1));
      if (work[window][i] < thresholds::kBeyondSpeedRatio * others)
        lag = std::max(lag, std::min(lead_in(window), lasting) * means[window][i]);
    }
    sum += lag;
  }
  return sum;
}

Finding claim_the_rest(Inquiry& inquiry, std::size_t& other_sites) {
  const Inquiry::Claimed claimed = inquiry.claim_waiting(inquiry.waiting());
  other_sites = claimed.other_sites;
  Finding finding{
      .seconds = claimed.seconds,
      .gain_limit = claimed.seconds / inquiry.loads.ranks(),
      .is_estimate = claimed.is_estimate(),
      .ranks = inquiry.worst_ranks(inquiry.for_each_rank([](const RankFacts& rank) { return rank.mpi; })),
      .dates = dates_of(inquiry.job, &TimeSeries::Bin::mpi)};
  finding.hosts = inquiry.hosts_of(finding.ranks);
  inquiry.locate(finding, claimed.site);
  // Point-to-point calls that are badly ordered at a shared line would look the same.
  finding.confidence = claimed.site != nullptr && claimed.site->kind.shape() == CallShape::all_to_all
                           ? Confidence::likely
                           : Confidence::possible;
  return finding;
}

}  // namespace

void rules::changing_lateness(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const double waiting = inquiry.waiting(), ranks = inquiry.loads.ranks();
  // Ranks that lack CPUs are late at moments of their own.
  if (ranks < 2 || inquiry.delays().has(WorkKind::cpu_wait)) return;
  // Slices hold the lateness that other findings have claimed, too.
  const double claimed = inquiry.waits.budget.waiting - waiting;
  const double by_totals = waiting - inquiry.waiting_of_all() * ranks;
  const double by_speed =
      std::clamp(lag_within_speeds(inquiry) * ranks - claimed, by_totals, std::max(waiting, by_totals));
  std::size_t other_sites = 0;
  if (inquiry.matters(waiting - by_speed, thresholds::kMovingShare) && waiting - by_speed > by_speed / 2) {
    Finding finding = claim_the_rest(inquiry, other_sites);
    finding.cause = causes::MovingImbalance{other_sites};
    finding.remedy = Remedy::input;
    inquiry.findings.push_back(std::move(finding));
  } else if (inquiry.matters(waiting, thresholds::kUnevenSpeedShare) && by_speed > waiting / 2) {
    const ByRank totals = inquiry.loads.totals();
    const std::size_t slowest = index_of_most(totals);
    const double others = (sum_of(totals) - totals[slowest]) / (ranks - 1);
    Finding finding = claim_the_rest(inquiry, other_sites);
    const causes::UnevenSpeed cause{job.facts[slowest].rank, others > 0 ? totals[slowest] / others : 1,
                                    by_totals > waiting * 2 / 3};
    finding.cause = cause;
    finding.confidence = cause.is_same_rank ? Confidence::possible : Confidence::likely;
    if (cause.is_same_rank) finding.late_rank = cause.rank;
    inquiry.findings.push_back(std::move(finding));
  }
}

}  // namespace taushim
