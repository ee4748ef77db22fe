#include "tools/analysis/devices/device_use.hpp"

#include <algorithm>

#include "tools/analysis/survey/cpu_set.hpp"

namespace taushim {

bool DeviceUse::is_free() const {
  constexpr double kIdleShare = 0.01;
  return device->lists_processes && device->pids.empty() && busy_share() < kIdleShare;
}

std::vector<DeviceUse> device_uses_of(const JobSummary& job) {
  if (job.devices.empty()) return {};
  std::map<std::pair<std::uint32_t, std::int32_t>, const RankFacts*> by_process;
  for (const RankFacts& rank : job.facts) by_process[{rank.host, rank.pid}] = &rank;
  std::vector<DeviceUse> uses;
  // A host whose ranks started in several groups has several readers.
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const DeviceData& device : job.devices) {
    if (!seen.emplace(device.host, device.name).second) continue;
    DeviceUse& use = uses.emplace_back(DeviceUse{&device});
    const CpuSet near = cpus_listed(device.near_cpus);
    for (const std::int32_t pid : device.pids) {
      const auto found = by_process.find({key_of_text(device.host), pid});
      if (found == by_process.end()) continue;
      use.ranks.push_back(found->second->rank);
      const CpuSet own = cpus_listed(job.texts.at(found->second->cpus));
      if (near.any() && own.any() && (near & own).none()) use.far_ranks.push_back(found->second->rank);
    }
    std::ranges::sort(use.ranks);
    std::ranges::sort(use.far_ranks);
  }
  std::ranges::stable_sort(uses, {}, [](const DeviceUse& use) { return std::string_view(use.device->host); });
  return uses;
}

double busy_share_of(const std::vector<DeviceUse>& uses) {
  double sum = 0, count = 0;
  for (const DeviceUse& use : uses) {
    if (!use.ranks.empty()) std::tie(sum, count) = std::pair(sum + use.busy_share(), count + 1);
  }
  return count > 0 ? sum / count : NAN;
}

}  // namespace taushim
