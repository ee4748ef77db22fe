// Faults in which ranks wait although they have about as much work in all.
#include <algorithm>
#include <utility>

#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

// When ranks take turns at being late, each has some quick calls: those for which it came last. When calls
// are badly ordered, a rank that waits at a site does so every time.
bool always_waits(const SiteShare& share) {
  if (share.kind.shape() == CallShape::all_to_all || share.is_file_call()) return false;
  const double quick_share = share.detail->timing.quick_weighted_seconds / share.totals->seconds.sum;
  return quick_share < std::max(0.5 / std::max(share.totals->seconds.ranks, 2), 0.01);
}

// Where both ranks send and receive, they merely meet, and a wait is more likely to follow from an earlier
// one.
double suspicion_of(const SiteShare& share) {
  const CallOperation operation = share.kind.operation;
  return share.waiting * (operation == CallOperation::exchange  ? 0.6
                          : operation == CallOperation::request ? 0.8
                                                                : 1);
}

bool is_wait_for_receiver(const SiteShare& share) {
  const CallOperation operation = share.kind.operation;
  if (operation == CallOperation::epoch) return share.kind.name != "MPI_Win_wait";
  return operation == CallOperation::send ||
         share.detail->timing.seconds_for_sends > share.totals->seconds.sum / 2;
}

// Follows the busiest links from the rank that waits most, past those that wait at the site themselves.
std::pair<std::optional<int>, bool> head_of_chain(const FindingSearch& search, const SiteShare& share,
                                                  bool towards_receivers) {
  const std::vector<RankFacts>& facts = search.job.facts;
  const FindingSearch::ByRank waited = search.seconds_at(share);
  std::map<int, std::size_t> index_of, next;
  for (std::size_t i = 0; i < facts.size(); ++i) index_of[facts[i].rank] = i;
  for (std::size_t sender = 0; sender < facts.size() && !share.kind.is_collective(); ++sender) {
    const auto receiver = index_of.find(facts[sender].main_receiver);
    if (receiver == index_of.end()) continue;
    const auto [entry, is_new] = towards_receivers ? next.try_emplace(facts[sender].rank, receiver->second)
                                                   : next.try_emplace(receiver->first, sender);
    if (!is_new && waited[sender] < waited[entry->second]) entry->second = sender;
  }

  std::size_t at = index_of_most(waited);
  for (std::size_t steps = 0; steps < facts.size() && next.contains(facts[at].rank); ++steps) {
    const std::size_t late = next.at(facts[at].rank);
    if (waited[late] < waited[at] / 10) return {facts[late].rank, steps != 0};
    at = late;
  }
  // Without such a link, a late rank is known only if it is the one rank that does not wait there.
  const auto is_free = [&, least = waited[index_of_most(waited)] / 4](double seconds) {
    return seconds < least;
  };
  if (std::ranges::count_if(waited, is_free) != 1) return {};
  return {facts[static_cast<std::size_t>(std::ranges::find_if(waited, is_free) - waited.begin())].rank,
          false};
}

}  // namespace

void causes::BadOrder::find(FindingSearch& search) {
  const SiteShare* worst = nullptr;
  double longest = 0, at_sites = 0;
  for (const SiteShare& share : search.account.sites) {
    if (share.waiting <= 0 || !always_waits(share)) continue;
    longest += share.totals->seconds.most * share.waiting / share.totals->seconds.sum;
    at_sites += share.waiting;
    if (worst == nullptr || suspicion_of(share) > suspicion_of(*worst)) worst = &share;
  }
  // The ranks that wait there come late to the next meeting, where all the others wait as long for them.
  const double waiting = search.waiting();
  const double seconds = longest * search.job.ranks > waiting / 2 ? waiting : at_sites;
  if (worst == nullptr || !search.matters(seconds)) return;

  BadOrder cause{is_wait_for_receiver(*worst), false, worst->waiting};
  Finding finding{.is_estimate = !worst->is_traced, .ranks = search.worst_ranks(search.seconds_at(*worst))};
  std::tie(finding.late_rank, cause.is_chain) = head_of_chain(search, *worst, cause.waits_for_receiver);
  if (finding.late_rank) cause.stretch = search.stretch_of(*finding.late_rank);
  finding.hosts = search.hosts_of(finding.late_rank ? std::vector{*finding.late_rank} : finding.ranks);
  finding.began = search.onset_of(&TimeSeries::Bin::mpi);
  search.locate(finding, worst);
  finding.gain_seconds = std::min(seconds / search.job.ranks, search.waiting_of_all());
  for (SiteShare& share : search.account.sites) {
    if (share.waiting > 0 && always_waits(share)) finding.seconds += std::exchange(share.waiting, 0);
  }
  finding.seconds += search.take_waiting(seconds - finding.seconds).seconds;
  finding.cause = std::move(cause);
  search.findings.push_back(std::move(finding));
}

void causes::MovingImbalance::find(FindingSearch& search) {
  // Some rank is always a little late by chance, and the more ranks there are, the later. So this needs a
  // larger share.
  constexpr double kLeastShare = 0.08;
  const double waiting = search.waiting();
  if (!search.matters(waiting) || waiting < kLeastShare * search.account.budget.total()) return;
  const FindingSearch::Taken taken = search.take_waiting(waiting);
  Finding finding{
      MovingImbalance{taken.other_sites, taken.site != nullptr && taken.site->kind.is_collective()},
      taken.seconds, taken.seconds / search.job.ranks, taken.is_estimate,
      search.worst_ranks(search.for_each_rank([](const RankFacts& rank) { return rank.mpi; }))};
  finding.hosts = search.hosts_of(finding.ranks);
  finding.began = search.onset_of(&TimeSeries::Bin::mpi);
  search.locate(finding, taken.site);
  search.findings.push_back(std::move(finding));
}

}  // namespace taushim
