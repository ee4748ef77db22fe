#include "tools/analysis/findings/search.hpp"

#include <algorithm>
#include <numeric>

namespace taushim {

double sum_of(const FindingSearch::ByRank& seconds) {
  return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

std::size_t index_of_most(const FindingSearch::ByRank& seconds) {
  return static_cast<std::size_t>(std::ranges::max_element(seconds) - seconds.begin());
}

FindingSearch::FindingSearch(const JobSummary& summary, TimeAccount time, const TraceEvidence* evidence)
    : job(summary),
      account(std::move(time)),
      outside(for_each_rank([](const RankFacts& rank) { return rank.outside_mpi(); })),
      has_trace(evidence != nullptr),
      trace_(evidence),
      user_frames_(summary) {}

bool FindingSearch::matters(double seconds) const {
  // A few time slices: the scheduler alone can take that much from any run.
  constexpr double kLeastSecondsPerRank = 0.01;
  return seconds >= kLeastFindingShare * account.budget.total() &&
         seconds >= kLeastSecondsPerRank * job.ranks;
}

double FindingSearch::waiting() const {
  double seconds = account.in_finalize;
  for (const SiteShare& share : account.sites) seconds += share.waiting;
  return seconds;
}

double FindingSearch::waiting_of_all() const {
  return std::max(0.0, (waiting() + sum_of(outside)) / job.ranks - outside[index_of_most(outside)]);
}

FindingSearch::Taken FindingSearch::take_waiting(double seconds, std::optional<int> late_rank) {
  const auto late = late_rank ? job.worst_ranks.find(*late_rank) : job.worst_ranks.end();
  const bool is_one_of_several = seconds < 0.9 * waiting();
  // What the others wait there beyond the late rank.
  std::vector<std::pair<double, SiteShare*>> order = {{account.in_finalize, nullptr}};
  for (SiteShare& share : account.sites) {
    if (share.waiting <= 0) continue;
    const std::uint32_t key = key_of_site(*share.site);
    const bool has_all_sites = late != job.worst_ranks.end() && late->second.sites.contains(key);
    const double own = has_all_sites ? late->second.sites.at(key)
                       : late_rank   ? facts_of(*late_rank).seconds_at(key)
                                     : 0;
    // A late rank holds everyone up, so of two causes the one with a site on all ranks is likelier to be this
    // one.
    const double reach = is_one_of_several ? static_cast<double>(share.totals->seconds.ranks) / job.ranks : 1;
    order.emplace_back(
        reach * std::min(seconds, share.waiting * (1 - own * job.ranks / share.totals->seconds.sum)), &share);
  }
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first; });

  Taken taken;
  double most = 0;
  std::size_t sites = 0;
  for (const auto& [unused, share] : order) {
    double& left = share != nullptr ? share->waiting : account.in_finalize;
    const double part = std::clamp(seconds - taken.seconds, 0.0, left);
    left -= part;
    taken.seconds += part;
    sites += part > seconds / 50 ? 1 : 0;
    // The first that has a good part of it, which need not be the largest.
    if (part > 3 * most) std::tie(most, taken.site) = std::pair(part, share);
  }
  taken.other_sites = sites - std::min<std::size_t>(sites, 1);
  taken.is_estimate = taken.site != nullptr && !(taken.site->is_traced);
  return taken;
}

double FindingSearch::gain_without(const ByRank& own) const {
  double last = 0;
  for (std::size_t i = 0; i < outside.size(); ++i) last = std::max(last, outside[i] - own[i]);
  return outside[index_of_most(outside)] - last;
}

std::optional<Finding> FindingSearch::take_outside_mpi(const ByRank& own, double taking_turns) {
  const std::size_t worst = index_of_most(own);
  const double own_seconds = sum_of(own);
  // Where ranks meet between this and their other work, it delays them all, though another rank has more to
  // do in all.
  const double direct = gain_without(own);
  const double gain = direct + std::min(waiting_of_all(), std::max(0.0, own[worst] - direct) + taking_turns);
  double caused = std::clamp(gain * job.ranks - own_seconds, 0.0, waiting());
  if (caused < own_seconds / 5) caused = 0;
  if (own_seconds <= 0 || !matters(own_seconds + caused)) return std::nullopt;

  Finding finding{.seconds = own_seconds, .gain_seconds = gain, .ranks = worst_ranks(own)};
  finding.hosts = hosts_of(finding.ranks);
  if (caused > 0) {
    if (std::ssize(finding.ranks) < job.ranks) finding.late_rank = job.facts[worst].rank;
    const Taken taken = take_waiting(caused, job.facts[worst].rank);
    finding.seconds += taken.seconds;
    finding.is_estimate = taken.is_estimate;
  }
  for (std::size_t i = 0; i < outside.size(); ++i) outside[i] -= own[i];
  return finding;
}

std::vector<int> FindingSearch::worst_ranks(const ByRank& seconds) const {
  const double worst = seconds[index_of_most(seconds)];
  std::vector<int> ranks;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] > 0 && seconds[i] >= worst / 4) ranks.push_back(job.facts[i].rank);
  }
  return ranks;
}

FindingSearch::ByRank FindingSearch::seconds_at(const SiteShare& share) const {
  const std::uint32_t key = key_of_site(*share.site);
  const Spread& seconds = share.totals->seconds;
  const double usual = seconds.ranks == job.ranks ? seconds.least : 0;
  return for_each_rank([&](const RankFacts& rank) {
    return rank.rank == seconds.rank_with_most ? seconds.most : std::max(usual, rank.seconds_at(key));
  });
}

const RankFacts& FindingSearch::facts_of(int rank) const {
  return *std::ranges::lower_bound(job.facts, rank, {}, &RankFacts::rank);
}

std::vector<std::string> FindingSearch::hosts_of(const std::vector<int>& ranks) const {
  std::set<std::string> hosts;
  for (const int rank : ranks) hosts.insert(job.texts.at(facts_of(rank).host));
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

std::optional<Stretch> FindingSearch::stretch_of(int rank) const {
  return has_trace && trace_->stretches.contains(rank) ? std::optional(trace_->stretches.at(rank))
                                                       : std::nullopt;
}

// The cut of the run that best separates a low share from a high one.
std::optional<double> FindingSearch::onset_of(double TimeSeries::Bin::*part) const {
  double seconds = 0, amount = 0;
  for (const TimeSeries::Bin& bin : job.series.bins)
    std::tie(seconds, amount) = std::pair(seconds + bin.seconds, amount + bin.*part);
  std::optional<double> onset;
  double seconds_before = 0, amount_before = 0, best = 0, time = 0;
  for (const TimeSeries::Bin& bin : job.series.bins) {
    seconds_before += bin.seconds;
    amount_before += bin.*part;
    time += job.series.bin_seconds;
    if (seconds_before < seconds / 10 || seconds_before > 0.98 * seconds || seconds <= 0) continue;
    const double before = amount_before / seconds_before,
                 after = (amount - amount_before) / (seconds - seconds_before);
    const double separation =
        seconds_before * (seconds - seconds_before) * (after - before) * std::abs(after - before);
    if (separation > best)
      std::tie(best, onset) = std::pair(separation, before < after / 3 ? std::optional(time) : std::nullopt);
  }
  return onset;
}

void FindingSearch::locate(Finding& finding, const std::string& function, const Paths& paths) const {
  const std::vector<CallerTotals> callers = callers_of(function, paths, user_frames_);
  if (callers.empty()) return;
  finding.site = callers.front().site;
  finding.path = *callers.front().path;
  finding.step = callers.front().step;
}

void FindingSearch::locate(Finding& finding, const SiteShare* share) const {
  finding.site = share != nullptr ? *share->site : CallSite{"MPI_Finalize"};
  if (share != nullptr) locate(finding, share->site->function, share->detail->paths);
}

}  // namespace taushim
