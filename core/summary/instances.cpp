#include "core/summary/instances.hpp"

#include <algorithm>

namespace taushim {

void InstanceList::merge(const InstanceList& other) {
  constexpr std::size_t kMostEntries = 1024;
  if (other.entries.empty() && other.limit >= limit) return;
  limit = std::min(limit, other.limit);
  std::vector<Instance> both(entries.size() + other.entries.size());
  std::ranges::merge(entries, other.entries, both.begin(), {}, &Instance::hash, &Instance::hash);
  entries.clear();
  for (const Instance& each : both) {
    if (each.hash > limit) break;
    if (entries.empty() || entries.back().hash != each.hash) {
      entries.push_back(each);
      if (entries.size() == kMostEntries) limit = each.hash;
      continue;
    }
    Instance& known = entries.back();
    if (each.site != known.site) known.site = 0;
    if (each.shortest < known.shortest)
      std::tie(known.shortest, known.last_rank) = std::pair(each.shortest, each.last_rank);
    known.members += each.members;
    known.sum += each.sum;
  }
}

}  // namespace taushim
