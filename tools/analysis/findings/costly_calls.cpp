// Faults that show in the profile of some set of sites.
#include <algorithm>

#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

// The sites that one fault is blamed on.
struct BlamedSites {
  std::vector<SiteShare*> sites;
  double SiteShare::*part;
  const SiteShare* worst = nullptr;
  SiteCosts costs;
  bool is_estimate = false;
  FindingSearch::ByRank by_rank;
};

// `part` of the sites that `fits` accepts. Nothing if there is none of it.
template <class Fits>
std::optional<BlamedSites> blame_sites(FindingSearch& search, double SiteShare::*part, Fits fits) {
  BlamedSites blamed{.part = part, .by_rank = FindingSearch::ByRank(search.job.facts.size())};
  SiteCosts& costs = blamed.costs;
  for (SiteShare& share : search.account.sites) {
    if (share.*part <= 0 || !fits(share)) continue;
    blamed.sites.push_back(&share);
    if (blamed.worst == nullptr || share.*part > blamed.worst->*part) blamed.worst = &share;
    costs = {costs.sites + 1,
             false,
             costs.calls + share.totals->calls,
             costs.failed_polls + share.totals->failed_polls,
             costs.bytes + share.detail->timing.bytes,
             costs.seconds + share.*part};
    blamed.is_estimate |= share.totals->time_is_estimated;
  }
  if (blamed.worst == nullptr) return std::nullopt;
  costs.is_spread = blamed.worst->*part < 0.9 * costs.seconds;
  for (const SiteShare* share : blamed.sites) {
    if (share != blamed.worst && share->*part < costs.seconds / 50) continue;
    const FindingSearch::ByRank there = search.seconds_at(*share);
    // Transfer is much the same on all ranks, however long each waits.
    const double most = part == &SiteShare::transfer && share->waiting > share->transfer
                            ? share->transfer / share->totals->seconds.ranks
                            : HUGE_VAL;
    for (std::size_t i = 0; i < there.size(); ++i) blamed.by_rank[i] += std::min(there[i], most);
  }
  return blamed;
}

// Where only some ranks have the fault, the others wait for them. That counts if `may_delay_others`.
Finding* add_finding(FindingSearch& search, const BlamedSites& blamed, Cause cause, bool may_delay_others) {
  const double own = blamed.costs.seconds;
  const std::size_t worst = index_of_most(blamed.by_rank);
  const double most = std::min(own, blamed.by_rank[worst]);
  double caused = may_delay_others ? std::clamp(most * search.job.ranks - own, 0.0,
                                                search.waiting_of_all() * search.job.ranks)
                                   : 0;
  if (caused < own / 5) caused = 0;
  if (!search.matters(own + caused)) return nullptr;

  Finding finding{std::move(cause), own, 0, blamed.is_estimate, search.worst_ranks(blamed.by_rank)};
  finding.hosts = search.hosts_of(finding.ranks);
  search.locate(finding, blamed.worst);
  finding.began = search.onset_of(&TimeSeries::Bin::mpi);
  for (SiteShare* share : blamed.sites) share->*blamed.part = 0;
  if (caused > 0) finding.late_rank = search.job.facts[worst].rank;
  finding.seconds += search.take_waiting(caused, finding.late_rank).seconds;
  finding.gain_seconds = finding.seconds / search.job.ranks;
  return &search.findings.emplace_back(std::move(finding));
}

double per_call(double amount, const SiteShare& share) {
  return amount / static_cast<double>(std::max<std::uint64_t>(share.totals->calls, 1));
}

causes::SlowIo::Access access_at(const SiteShare& share) {
  using Access = causes::SlowIo::Access;
  constexpr double kSmallTransfer = 256 << 10;
  const double bytes = per_call(share.detail->timing.bytes, share);
  if (bytes == 0) return Access::no_data;
  if (bytes >= kSmallTransfer) return Access::large_pieces;
  return share.kind.operation == CallOperation::file_data_all ? Access::small_collective_pieces
                                                              : Access::small_pieces;
}

}  // namespace

void causes::SlowIo::find(FindingSearch& search) {
  double data_calls = 0;
  const auto blamed = blame_sites(search, &SiteShare::transfer, [&](const SiteShare& share) {
    if (share.is_file_call() && share.detail->timing.bytes > 0)
      data_calls += static_cast<double>(share.totals->calls);
    return share.is_file_call();
  });
  if (blamed)
    add_finding(
        search, *blamed,
        SlowIo{blamed->costs, access_at(*blamed->worst), blamed->costs.bytes / std::max(1.0, data_calls)},
        true);
}

void causes::Polling::find(FindingSearch& search) {
  const auto blamed = blame_sites(search, &SiteShare::waiting,
                                  [](const SiteShare& share) { return share.totals->failed_polls != 0; });
  Finding* const finding = blamed ? add_finding(search, *blamed, Polling{blamed->costs}, false) : nullptr;
  const int busiest = search.job.facts[index_of_most(search.outside)].rank;
  if (finding != nullptr && !std::ranges::binary_search(finding->ranks, busiest))
    finding->late_rank = busiest;
}

void causes::TinyMessages::find(FindingSearch& search) {
  // Up to here a network's time for a message hardly depends on its size.
  constexpr double kTinyBytes = 512;
  // Longer than any network's latency, so a slower call is doing something else.
  constexpr double kQuickCall = 50e-6;

  const auto size_at = [](const SiteShare& share) { return per_call(share.detail->timing.bytes, share); };
  double posted_bytes = 0, posted = 0;
  for (const SiteShare& share : search.account.sites) {
    if (share.kind.mode != CallMode::starts && share.kind.operation != CallOperation::one_sided) continue;
    posted_bytes += share.detail->timing.bytes;
    posted += static_cast<double>(share.totals->calls);
  }
  const auto message_size_at = [&](const SiteShare& share) {
    return share.kind.completes_others() && posted > 0 ? posted_bytes / posted : size_at(share);
  };
  // A call that completes several messages may take as long for each.
  const auto blamed = blame_sites(search, &SiteShare::transfer, [&](const SiteShare& share) {
    const double size = message_size_at(share);
    return size > 0 && size <= kTinyBytes && !share.is_file_call() &&
           per_call(share.transfer, share) <= kQuickCall * std::max(1.0, size_at(share) / size) &&
           share.transfer > share.totals->seconds.sum / 2;
  });
  if (blamed)
    add_finding(
        search, *blamed,
        TinyMessages{blamed->costs, message_size_at(*blamed->worst), blamed->worst->kind.is_collective()},
        true);
}

void causes::Communication::find(FindingSearch& search) {
  // Every job has to communicate, so this needs a larger share than a fault does.
  constexpr double kLeastShare = 0.2;
  const auto blamed =
      blame_sites(search, &SiteShare::transfer, [](const SiteShare& share) { return !share.is_file_call(); });
  if (!blamed || blamed->costs.seconds < kLeastShare * search.account.budget.total()) return;
  const SiteShare& worst = *blamed->worst;
  const Communication cause{blamed->costs, per_call(worst.transfer, worst),
                            per_call(worst.detail->timing.bytes, worst), !search.findings.empty()};
  if (Finding* const finding = add_finding(search, *blamed, cause, false))
    finding->is_estimate |= !search.has_trace;
}

}  // namespace taushim
