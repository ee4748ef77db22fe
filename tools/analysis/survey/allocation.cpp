#include "tools/analysis/survey/allocation.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"

namespace taushim {
namespace {

// Nothing unless every host has a value. A host's ranks are taken to share one control group.
std::optional<double> sum_over_hosts(const MetadataView& metadata, const std::string& key) {
  std::optional<double> sum;
  const MetadataView::RanksByValue& values = metadata.values_of(key);
  for (const auto& host : metadata.values_of("Hostname")) {
    const auto own = std::ranges::find_if(values, [&](const auto& value) {
      return std::ranges::binary_search(value.second, host.second.front());
    });
    const auto number = own == values.end() ? std::nullopt : positive_number(own->first);
    if (!number) return std::nullopt;
    sum = sum.value_or(0) + *number;
  }
  return sum;
}

}  // namespace

std::optional<double> positive_number(std::string_view text) {
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number > 0 && number < 1e19 ? std::optional(number) : std::nullopt;
}

Allocation Allocation::of(const MetadataView& metadata) {
  const auto text = [&](const std::string& key) {
    const MetadataView::RanksByValue& values = metadata.values_of(key);
    return values.empty() ? std::nullopt : std::optional(values.begin()->first);
  };
  const auto number = [&](const std::string& key, const std::string& of_hosts = {}) {
    const std::optional<double> told = positive_number(text(key).value_or(""));
    return told || of_hosts.empty() ? told : sum_over_hosts(metadata, of_hosts);
  };
  return {number("Allocated CPUs", "Control Group CPUs"),
          number("Allocated Memory Bytes", "Control Group Memory Bytes"), number("Allocated GPUs"),
          number("Allocated Seconds"), text("Account")};
}

std::optional<double> allocated_cpus(const JobSummary& job) {
  if (const auto told = positive_number(job.metadata_value("Allocated CPUs"))) return told;
  const std::optional<double> of_host = positive_number(job.metadata_value("Control Group CPUs"));
  if (!of_host) return std::nullopt;
  std::set<std::uint32_t> hosts;
  for (const RankFacts& rank : job.facts) hosts.insert(rank.host);
  return *of_host * static_cast<double>(hosts.size());
}

// From "1 socket x 2 cores x 2 threads, 1 NUMA node".
double threads_per_core(const JobSummary& job) {
  const auto words = split(job.metadata_value("CPU Topology"), ' ');
  constexpr std::size_t kThreadsWord = 6;
  return words.size() > kThreadsWord ? std::max(1, integer_in(words[kThreadsWord]).value_or(1)) : 1;
}

}  // namespace taushim
