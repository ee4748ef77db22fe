// The fault in which the same ranks are late all along.
#include <algorithm>

#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

double seconds_in(const Functions& functions, const std::string& name) {
  const auto found = functions.find(name);
  return found == functions.end() ? 0 : found->second.seconds;
}

// What the ranks that are not late spend in a function, on average. The late ones are taken to be alike.
double mean_of_others(const JobSummary& job, const std::string& name, double late_seconds,
                      double late_ranks) {
  return std::max(0.0, seconds_in(job.functions, name) - late_seconds * late_ranks) /
         std::max(job.ranks - late_ranks, 1.0);
}

// Fills in `extra`. Returns how far the functions' shares on the late rank differ from the others', from 0
// to 1.
std::optional<double> compare_profiles(const JobSummary& job, const RankDetail& late,
                                       causes::Imbalance& cause) {
  const auto late_ranks = static_cast<double>(cause.late_ranks.size());
  double own_total = 0, others_total = 0;
  for (const auto& [name, totals] : late.functions) {
    const double others = mean_of_others(job, name, totals.seconds, late_ranks);
    own_total += totals.seconds;
    others_total += others;
    const double best =
        cause.extra ? cause.extra->seconds - cause.extra->others : (cause.late_work - cause.others_work) / 5;
    if (totals.seconds - others > best) cause.extra = {totals.hottest, totals.seconds, others};
  }
  // Fewer samples would differ by chance.
  if (others_total < 0.5) return std::nullopt;
  double difference = 0;
  for (const auto& [name, totals] : late.functions)
    difference += std::abs(totals.seconds / own_total -
                           mean_of_others(job, name, totals.seconds, late_ranks) / others_total) /
                  2;
  return difference;
}

// Whether the late ranks are all those of a few hosts, and nothing suggests that they have other work.
void look_at_hosts(const FindingSearch& search, std::optional<double> difference, causes::Imbalance& cause) {
  struct Host {
    double ranks = 0;
    double late = 0;
    double megahertz = 0;
  };
  std::map<std::uint32_t, Host> hosts;
  for (const RankFacts& rank : search.job.facts) {
    Host& host = hosts[rank.host];
    host = {host.ranks + 1, host.late + (std::ranges::binary_search(cause.late_ranks, rank.rank) ? 1 : 0),
            host.megahertz + rank.megahertz};
  }
  Host slow, usual;
  std::size_t slow_hosts = 0;
  for (const auto& [key, host] : hosts) {
    if (host.late != 0 && host.late < 0.75 * host.ranks) return;
    Host& sum = host.late != 0 ? slow : usual;
    sum = {sum.ranks + host.ranks, 0, sum.megahertz + host.megahertz};
    slow_hosts += host.late != 0 ? 1 : 0;
  }
  if (2 * slow_hosts > hosts.size()) return;
  const std::pair clocks(slow.megahertz / slow.ranks, usual.megahertz / usual.ranks);
  if (clocks.first > 0 && clocks.first < 0.9 * clocks.second) cause.megahertz = clocks;
  cause.has_same_profile = difference && *difference < 0.15;
  // One late rank that has a host to itself says nothing about the host.
  cause.is_slow_host = cause.megahertz || (slow.ranks >= 2 * static_cast<double>(slow_hosts) &&
                                           (cause.has_same_profile || !difference));
}

}  // namespace

void causes::Imbalance::find(FindingSearch& search) {
  const JobSummary& job = search.job;
  const FindingSearch::ByRank& work = search.outside;
  const std::size_t latest = index_of_most(work);
  const double waiting = search.waiting();
  const double lead = work[latest] - sum_of(work) / job.ranks;
  const double explained = std::min(waiting, lead * job.ranks);
  // Ranks that take turns at being late end with totals that differ a little by chance.
  if (explained < waiting / 3) return;
  // One wait leads to others, so a small rest has the same cause.
  const double seconds = explained > waiting * 2 / 3 || !search.matters(waiting - explained)
                             ? std::min(waiting, 1.5 * explained)
                             : explained;
  if (!search.matters(explained)) return;

  const RankFacts& late = job.facts[latest];
  FindingSearch::ByRank less_work = work;
  for (double& own : less_work) own = work[latest] - own;
  Finding finding{.gain_seconds = explained / job.ranks, .late_rank = late.rank};
  Imbalance cause{.late_work = work[latest],
                  .is_mostly_asleep = late.blocked > late.work() / 2,
                  .stretch = search.stretch_of(late.rank)};
  const double near = lead * job.ranks / (job.ranks - 1) / 2;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (less_work[i] < near) cause.late_ranks.push_back(job.facts[i].rank), less_work[i] = 0;
  }
  finding.ranks = search.worst_ranks(less_work);
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (std::ranges::binary_search(finding.ranks, job.facts[i].rank))
      cause.others_work += work[i] / static_cast<double>(finding.ranks.size());
  }
  const auto detail = job.worst_ranks.find(late.rank);
  look_at_hosts(search,
                detail != job.worst_ranks.end() ? compare_profiles(job, detail->second, cause) : std::nullopt,
                cause);
  // On a sound host the late ranks would be as quick as the others. Moving work would only meet in the
  // middle.
  if (cause.is_slow_host)
    finding.gain_seconds = std::min(waiting / static_cast<double>(finding.ranks.size()),
                                    search.gain_without(search.for_each_rank([&](const RankFacts& rank) {
                                      const bool is_slow =
                                          std::ranges::binary_search(cause.late_ranks, rank.rank);
                                      return is_slow ? cause.late_work - cause.others_work : 0;
                                    })));

  const FindingSearch::Taken taken = search.take_waiting(seconds, late.rank);
  cause.other_sites = taken.other_sites;
  finding.seconds = taken.seconds;
  finding.is_estimate = taken.is_estimate;
  finding.hosts = search.hosts_of(cause.late_ranks);
  finding.began = search.onset_of(&TimeSeries::Bin::mpi);
  search.locate(finding, taken.site);
  finding.cause = std::move(cause);
  search.findings.push_back(std::move(finding));
}

}  // namespace taushim
