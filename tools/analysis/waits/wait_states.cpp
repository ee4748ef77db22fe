#include "tools/analysis/waits/wait_states.hpp"

#include <algorithm>
#include <map>

namespace taushim {
namespace {

template <class Key>
std::pair<Key, double> heaviest(const std::map<Key, double>& seconds) {
  return *std::max_element(seconds.begin(), seconds.end(),
                           [](auto& a, auto& b) { return a.second < b.second; });
}

void add_waiting_ranks(WaitGroup& group, const std::vector<const Wait*>& waits) {
  std::vector<double> by_rank;
  for (const Wait* wait : waits) {
    const auto rank = static_cast<std::size_t>(wait->rank);
    if (rank >= by_rank.size()) by_rank.resize(rank + 1);
    by_rank[rank] += wait->seconds;
  }
  std::tie(group.ranks, group.seconds_of_ranks) = worst_ranks(by_rank);
}

void add_cause(WaitGroup& group, const std::vector<const Wait*>& waits) {
  std::map<Activity, double> by_cause;
  for (const Wait* wait : waits) {
    if (wait->late_rank == group.late_rank) by_cause[wait->cause] += wait->seconds;
  }
  std::tie(group.cause, group.seconds_for_cause) = heaviest(by_cause);
  for (const Wait* wait : waits) {
    if (wait->late_rank == group.late_rank && wait->cause == group.cause)
      group.cause_seconds += wait->cause_seconds;
  }
}

}  // namespace

std::pair<std::vector<int>, double> worst_ranks(const std::vector<double>& seconds_by_rank) {
  const double worst = *std::max_element(seconds_by_rank.begin(), seconds_by_rank.end());
  std::pair<std::vector<int>, double> picked;
  for (std::size_t rank = 0; rank < seconds_by_rank.size(); ++rank) {
    if (seconds_by_rank[rank] == 0 || seconds_by_rank[rank] < worst / 4) continue;
    picked.first.push_back(static_cast<int>(rank));
    picked.second += seconds_by_rank[rank];
  }
  return picked;
}

WaitGroup sum_waits(const std::vector<const Wait*>& waits) {
  WaitGroup group;
  std::map<std::pair<std::uint32_t, WaitKind>, double> by_site;
  std::map<int, double> by_late_rank;
  for (const Wait* wait : waits) {
    group.seconds += wait->seconds;
    group.count += wait->count;
    by_site[{wait->site, wait->kind}] += wait->seconds;
    by_late_rank[wait->late_rank] += wait->seconds;
  }
  std::tie(group.site, group.kind) = heaviest(by_site).first;
  std::tie(group.late_rank, group.seconds_for_late_rank) = heaviest(by_late_rank);
  add_waiting_ranks(group, waits);
  std::vector<double> blame(static_cast<std::size_t>(by_late_rank.rbegin()->first) + 1);
  for (const auto& [rank, seconds] : by_late_rank) {
    if (!std::binary_search(group.ranks.begin(), group.ranks.end(), rank)) blame[rank] = seconds;
  }
  std::tie(group.culprits, group.seconds_for_culprits) = worst_ranks(blame);
  add_cause(group, waits);
  return group;
}

std::vector<WaitGroup> group_waits(const std::vector<Wait>& waits, const JobSummary& job) {
  constexpr double kLeastShare = 0.0005;
  std::map<std::pair<std::uint32_t, WaitKind>, std::pair<double, std::vector<const Wait*>>> by_site;
  for (const Wait& wait : waits) {
    auto& [seconds, members] = by_site[{wait.site, wait.kind}];
    seconds += wait.seconds;
    members.push_back(&wait);
  }
  std::vector<WaitGroup> groups;
  for (const auto& [site, sum] : by_site) {
    if (sum.first >= kLeastShare * job.measured().sum) groups.push_back(sum_waits(sum.second));
  }
  std::stable_sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.seconds > b.seconds; });
  return groups;
}

}  // namespace taushim
