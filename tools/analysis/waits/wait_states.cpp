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

WaitGroup sum_waits(const std::vector<const Wait*>& waits) {
  WaitGroup group{waits.front()->kind, waits.front()->site};
  std::map<int, double> by_rank, by_late_rank;
  for (const Wait* wait : waits) {
    group.seconds += wait->seconds;
    group.count += wait->count;
    by_rank[wait->rank] += wait->seconds;
    by_late_rank[wait->late_rank] += wait->seconds;
  }
  const double worst = heaviest(by_rank).second;
  for (const auto& [rank, seconds] : by_rank) {
    if (seconds >= worst / 4) group.ranks.push_back(rank);
  }
  std::tie(group.late_rank, group.seconds_for_late_rank) = heaviest(by_late_rank);
  std::map<std::pair<Activity, int>, double> by_cause;
  for (const Wait* wait : waits) {
    if (wait->late_rank == group.late_rank) by_cause[{wait->cause, wait->root_rank}] += wait->seconds;
  }
  std::tie(group.cause, group.root_rank) = heaviest(by_cause).first;
  return group;
}

}  // namespace

void follow_to_roots(std::vector<Wait>& waits) {
  std::map<std::pair<int, std::uint32_t>, Wait*> longest;
  for (Wait& wait : waits) {
    Wait*& known = longest[{wait.rank, wait.site}];
    if (known == nullptr || wait.seconds > known->seconds) known = &wait;
  }
  for (Wait& first : waits) {
    // Each wait on the way gets a root at once, which ends a cycle and spares a second walk.
    std::vector<Wait*> chain;
    Wait* wait = &first;
    while (wait->root_rank == kUnknownRank && wait->late_rank != kUnknownRank) {
      chain.push_back(wait);
      wait->root_rank = wait->late_rank;
      const auto next =
          wait->cause.in_mpi ? longest.find({wait->late_rank, wait->cause.before}) : longest.end();
      if (next != longest.end()) wait = next->second;
    }
    for (Wait* each : chain) each->root_rank = wait->root_rank;
  }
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
