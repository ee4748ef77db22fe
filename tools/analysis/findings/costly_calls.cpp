#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/findings/search.hpp"

// Faults that show in the profile of some set of sites.
namespace taushim {
namespace {

// The sites that one fault is blamed on.
struct BlamedSites {
  std::map<std::uint32_t, double> seconds_by_site;
  double seconds = 0;
  std::uint32_t worst = kNoSite;
  SiteCosts costs;
  /// As `worst_ranks` picks them.
  std::vector<int> ranks;
  double seconds_of_ranks = 0;
};

void add_ranks(BlamedSites& blamed, const Survey& survey) {
  std::vector<double> by_rank(static_cast<std::size_t>(survey.ranks.back().rank) + 1);
  for (const auto& [id, seconds] : blamed.seconds_by_site) {
    const SiteProfile& site = survey.sites[id];
    for (const auto& own : site.ranks) by_rank[own.rank] += own.seconds * seconds / site.totals.seconds.sum;
  }
  std::tie(blamed.ranks, blamed.seconds_of_ranks) = worst_ranks(by_rank);
}

// `blame(id, site)` gives the seconds of a site that the fault explains. Nothing if they do not matter.
template <class Blame>
std::optional<BlamedSites> blame_sites(const FindingSearch& search, Blame blame) {
  BlamedSites blamed;
  double worst = 0;
  for (std::uint32_t id = 0; id < search.survey.sites.size(); ++id) {
    const SiteProfile& site = search.survey.sites[id];
    const double seconds = search.unexplained[id] > 0 ? std::min(blame(id, site), search.unexplained[id]) : 0;
    if (seconds <= 0) continue;
    if (seconds > worst) std::tie(blamed.worst, worst) = std::pair(id, seconds);
    blamed.seconds_by_site[id] = seconds;
    blamed.seconds += seconds;
    blamed.costs.totals.merge(site.totals);
    blamed.costs.payloads.messages += site.payloads.messages;
    blamed.costs.payloads.bytes += site.payloads.bytes;
  }
  if (!search.matters(blamed.seconds)) return std::nullopt;
  add_ranks(blamed, search.survey);
  blamed.costs.sites = blamed.seconds_by_site.size();
  blamed.costs.is_spread = worst < 0.9 * blamed.seconds;
  return blamed;
}

void add_finding(FindingSearch& search, const BlamedSites& blamed, Cause cause,
                 std::optional<int> late_rank = {}) {
  search.findings.push_back({std::move(cause), blamed.seconds, blamed.costs.totals.time_is_estimated,
                             blamed.ranks, blamed.seconds_of_ranks, blamed.worst, late_rank});
  for (const auto& [id, seconds] : blamed.seconds_by_site) search.unexplained[id] -= seconds;
}

double per(double amount, std::uint64_t count) {
  return count == 0 ? 0 : amount / static_cast<double>(count);
}

CallKind kind_at(const Survey& survey, std::uint32_t site) {
  return kind_of_call(survey.index.site(site).function);
}

causes::SlowIo::Access access_at(const Survey& survey, std::uint32_t site) {
  using Access = causes::SlowIo::Access;
  constexpr std::uint64_t kSmallTransfer = 256 << 10;
  const Volume& payloads = survey.sites[site].payloads;
  if (payloads.messages == 0) return Access::no_data;
  if (payloads.mean_size() >= kSmallTransfer) return Access::large_pieces;
  return kind_at(survey, site).operation == CallOperation::file_data_all ? Access::small_collective_pieces
                                                                         : Access::small_pieces;
}

}  // namespace

void causes::Polling::find(FindingSearch& search) {
  const auto blamed = blame_sites(search, [](std::uint32_t, const SiteProfile& site) {
    return per(site.totals.seconds.sum, site.totals.calls) * static_cast<double>(site.totals.failed_polls);
  });
  if (!blamed) return;
  std::vector<const Wait*> there;
  for (const Wait& wait : search.waits.waits) {
    if (blamed->seconds_by_site.contains(wait.site)) there.push_back(&wait);
  }
  if (there.empty()) return add_finding(search, *blamed, Polling{blamed->costs});
  const WaitGroup group = sum_waits(there);
  add_finding(search, *blamed, Polling{blamed->costs, group}, group.late_rank);
}

void causes::SlowIo::find(FindingSearch& search) {
  const auto blamed = blame_sites(search, [&](std::uint32_t id, const SiteProfile& site) {
    return kind_at(search.survey, id).shape() == CallShape::file ? site.totals.seconds.sum : 0;
  });
  if (blamed) add_finding(search, *blamed, SlowIo{blamed->costs, access_at(search.survey, blamed->worst)});
}

void causes::TinyMessages::find(FindingSearch& search) {
  // Up to here a network's time for a message hardly depends on its size.
  constexpr std::uint64_t kTinyBytes = 512;
  // Longer than any network's latency, so a slower call is waiting for something.
  constexpr double kQuickCall = 50e-6;
  const Survey& survey = search.survey;
  std::vector<double> imbalance(survey.sites.size());
  for (const Wait& wait : search.estimate.waits) imbalance[wait.site] += wait.seconds;
  const auto blamed = blame_sites(search, [&](std::uint32_t id, const SiteProfile& site) {
    const double seconds = site.totals.seconds.sum;
    const bool is_flood = site.payloads.messages != 0 && site.payloads.mean_size() <= kTinyBytes &&
                          per(seconds, std::max(site.totals.calls, site.payloads.messages)) <= kQuickCall &&
                          imbalance[id] < seconds / 2 && kind_at(survey, id).shape() != CallShape::file;
    return is_flood ? seconds : 0;
  });
  if (blamed)
    add_finding(search, *blamed, TinyMessages{blamed->costs, kind_at(survey, blamed->worst).is_collective()});
}

void causes::Communication::find(FindingSearch& search) {
  // Every job has to communicate, so this needs a larger share than a fault does.
  constexpr double kLeastShare = 0.2;
  const auto blamed =
      blame_sites(search, [](std::uint32_t, const SiteProfile& site) { return site.totals.seconds.sum; });
  if (!blamed || blamed->seconds < kLeastShare * search.survey.summary.measured().sum) return;
  add_finding(search, *blamed,
              Communication{blamed->costs, !search.findings.empty(), !search.waits.is_estimate});
}

}  // namespace taushim
