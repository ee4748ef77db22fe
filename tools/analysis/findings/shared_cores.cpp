#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

using CpuSet = std::bitset<8192>;

// From the kernel's form, `0-3,8`. Empty if the text is anything else.
CpuSet cpus_listed(std::string_view list) {
  CpuSet cpus;
  for (const std::string_view range : split(list, ',')) {
    std::size_t first = 0;
    auto parsed = std::from_chars(range.begin(), range.end(), first);
    std::size_t last = first;
    if (parsed.ptr != range.end() && *parsed.ptr == '-')
      parsed = std::from_chars(parsed.ptr + 1, range.end(), last);
    if (parsed.ec != std::errc() || parsed.ptr != range.end() || last >= cpus.size()) return {};
    for (std::size_t cpu = first; cpu <= last; ++cpu) cpus.set(cpu);
  }
  return cpus;
}

// More ranks than CPUs, on one host.
struct CrowdedCpus {
  std::string_view host;
  std::string_view cpu_list;
  std::size_t cpus = 0;
  std::vector<int> ranks;

  [[nodiscard]] double share_lost() const {
    return 1 - static_cast<double>(cpus) / static_cast<double>(ranks.size());
  }
};

std::vector<CrowdedCpus> crowds_of(const MetadataView& metadata) {
  struct Binding {
    std::string_view list;
    CpuSet cpus;
  };
  std::vector<Binding> bindings;
  std::map<int, std::size_t> binding_by_rank;
  for (const auto& [list, ranks] : metadata.values_of("CPUs Allowed List")) {
    if (bindings.emplace_back(Binding{list, cpus_listed(list)}).cpus.none()) continue;
    for (const int rank : ranks) binding_by_rank[rank] = bindings.size() - 1;
  }
  std::vector<CrowdedCpus> crowds;
  for (const auto& [host, ranks] : metadata.values_of("Hostname")) {
    std::map<std::size_t, std::vector<int>> by_binding;
    for (const int rank : ranks) {
      if (const auto own = binding_by_rank.find(rank); own != binding_by_rank.end())
        by_binding[own->second].push_back(rank);
    }
    for (const auto& [outer, unused] : by_binding) {
      const CpuSet outside = ~bindings[outer].cpus;
      CrowdedCpus crowd{host, bindings[outer].list, bindings[outer].cpus.count()};
      for (const auto& [inner, confined] : by_binding) {
        if ((bindings[inner].cpus & outside).none())
          crowd.ranks.insert(crowd.ranks.end(), confined.begin(), confined.end());
      }
      std::sort(crowd.ranks.begin(), crowd.ranks.end());
      if (crowd.ranks.size() > crowd.cpus) crowds.push_back(std::move(crowd));
    }
  }
  return crowds;
}

}  // namespace

void causes::SharedCores::find(FindingSearch& search) {
  const std::vector<CrowdedCpus> crowds = crowds_of(search.survey.metadata);
  if (crowds.empty()) return;
  // Computing and communicating need a core; idling for a rank with more work does not.
  std::vector<double> busy(static_cast<std::size_t>(search.survey.ranks.back().rank) + 1);
  for (const RankTime& time : search.survey.ranks) busy[time.rank] = time.measured;
  for (const Wait& wait : search.estimate.waits) busy[wait.rank] -= wait.seconds;
  std::map<int, double> lost_by_rank;
  std::set<std::string_view> hosts;
  for (const CrowdedCpus& crowd : crowds) {
    hosts.insert(crowd.host);
    for (const int rank : crowd.ranks) {
      lost_by_rank[rank] = std::max(lost_by_rank[rank], crowd.share_lost() * busy[rank]);
    }
  }
  // Ranks that sleep do not take turns, which the kernel knows.
  for (const RankTime& time : search.survey.ranks) {
    if (const auto lost = lost_by_rank.find(time.rank); lost != lost_by_rank.end() && time.without_cpu)
      lost->second = std::min(lost->second, *time.without_cpu);
  }
  Finding finding{.is_estimate = true};
  for (const auto& [rank, seconds] : lost_by_rank) {
    finding.ranks.push_back(rank);
    finding.seconds += seconds;
  }
  if (!search.matters(finding.seconds)) return;
  const CrowdedCpus& worst = *std::max_element(
      crowds.begin(), crowds.end(), [](auto& a, auto& b) { return a.share_lost() < b.share_lost(); });
  finding.cause = SharedCores{std::string(worst.host), std::string(worst.cpu_list), worst.cpus, worst.ranks,
                              hosts.size()};
  finding.seconds_of_ranks = finding.seconds;
  for (double& seconds : search.unexplained)
    seconds *= 1 - finding.seconds / search.survey.summary.measured().sum;
  search.findings.push_back(std::move(finding));
}

}  // namespace taushim
