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

void add_call(Collective& collective, int rank, const CallState& call, const Wait& wait) {
  Collective::Callers& callers =
      collective.calls[{std::string(kind_of_call(call.function).name), wait.arguments}];
  if (callers.ranks.empty()) callers.place = call.place;
  callers.ranks.insert(std::ranges::upper_bound(callers.ranks, rank), rank);
}

}  // namespace

Mismatch Collective::mismatch() const {
  std::set<std::string_view> functions;
  std::set<int> roots;
  std::set<std::uint32_t> sizes;
  for (const auto& [call, callers] : calls) {
    functions.insert(call.function);
    if (call.arguments.root) roots.insert(*call.arguments.root);
    if (call.arguments.bytes) sizes.insert(*call.arguments.bytes);
  }
  return functions.size() > 1 ? Mismatch::function
         : roots.size() > 1   ? Mismatch::root
         : sizes.size() > 1   ? Mismatch::size
                              : Mismatch::none;
}

Collectives open_collectives(const JobState& job) {
  Collectives open;
  for (const RankState& rank : job.ranks) {
    for (const ThreadState& thread : rank.threads) {
      for (const Wait& wait : thread.waits) {
        if (wait.what != Wait::What::collective || wait.group.key == 0 || wait.number == 0) continue;
        Collective& collective = open[{wait.group.key, wait.number}];
        collective.unknown = wait.members;
        if (!wait.is_direct) continue;
        collective.inside[std::string(kind_of_call(thread.function).name)].push_back(rank.rank);
        add_call(collective, rank.rank, thread, wait);
      }
    }
  }
  for (const RankState& rank : job.ranks) {
    if (!rank.last_collective || !rank.last_collective->wait) continue;
    const Wait& wait = *rank.last_collective->wait;
    const auto found = open.find({wait.group.key, wait.number});
    if (found != open.end()) add_call(found->second, rank.rank, *rank.last_collective, wait);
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
