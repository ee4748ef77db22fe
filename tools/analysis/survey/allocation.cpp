#include "tools/analysis/survey/allocation.hpp"

#include <algorithm>
#include <charconv>

namespace taushim {
namespace {

std::optional<double> positive_number(std::string_view text) {
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number > 0 && number < 1e19 ? std::optional(number) : std::nullopt;
}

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

}  // namespace taushim
