#include "tools/analysis/survey/site_times.hpp"

#include <algorithm>

namespace taushim {

void DatedSeconds::add(const ByColumn& shares, double total, const ByColumn& lists) {
  add_scaled(seconds, shares, total);
  listed.resize(seconds.size());
  if (!lists.empty()) add_scaled(listed, lists, 1);
}

void SiteTimes::add(const RankData& rank, const IntervalShares& shares,
                    std::span<const SummaryBuilder::CalledSite> called) {
  // Several of a rank's sites may have one number, and `least` needs their sum.
  std::vector<std::uint32_t> numbers;
  for (const auto& [number, id, data] : called) {
    if (own_.size() <= number) own_.resize(number + 1);
    if (own_[number].empty()) numbers.push_back(number);
    add_scaled(own_[number], shares.time_of(id), rank.time.seconds(data->exclusive));
    if (const ByColumn listed = shares.listed_time_of(id); !listed.empty())
      add_scaled(sites[number].listed, listed, 1);
  }
  for (const std::uint32_t number : numbers) {
    Site& site = sites[number];
    ByColumn& own = own_[number];
    site.add(own, 1, {});
    if (site.ranks++ == 0) site.least = own;
    std::ranges::transform(site.least, own, site.least.begin(),
                           [](double a, double b) { return std::min(a, b); });
    own.clear();
  }
}

}  // namespace taushim
