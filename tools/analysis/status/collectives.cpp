#include "tools/analysis/status/collectives.hpp"

#include <algorithm>
#include <set>

namespace taushim::status {
namespace {

void sort_members(const JobState& job, const CollectiveId& id, Collective& collective) {
  std::set<int> inside;
  for (const auto& [function, ranks] : collective.inside) inside.insert(ranks.begin(), ranks.end());
  for (auto group = job.groups.lower_bound({id.first, 0});
       group != job.groups.end() && group->first.key == id.first; ++group) {
    for (const auto& [index, member] : group->second) {
      if (collective.unknown > 0) --collective.unknown;
      if (inside.contains(member.world_rank)) continue;
      (member.collectives < id.second ? collective.missing : collective.past).push_back(member.world_rank);
    }
  }
  std::sort(collective.missing.begin(), collective.missing.end());
  std::sort(collective.past.begin(), collective.past.end());
}

}  // namespace

Collectives open_collectives(const JobState& job) {
  Collectives open;
  for (const RankState& rank : job.ranks) {
    for (const ThreadState& thread : rank.threads) {
      for (const Wait& wait : thread.waits) {
        if (wait.what != Wait::What::collective || wait.group.key == 0 || wait.number == 0) continue;
        Collective& collective = open[{wait.group.key, wait.number}];
        collective.unknown = wait.members;
        if (wait.is_direct)
          collective.inside[std::string(kind_of_call(thread.function).name)].push_back(rank.rank);
      }
    }
  }
  for (auto& [id, collective] : open) sort_members(job, id, collective);
  return open;
}

const Collective* collective_of(const Wait& wait, const Collectives& collectives) {
  if (wait.what != Wait::What::collective) return nullptr;
  const auto found = collectives.find({wait.group.key, wait.number});
  return found == collectives.end() ? nullptr : &found->second;
}

}  // namespace taushim::status
