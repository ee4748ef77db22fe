#include "core/summary/site_timing.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

namespace taushim {

SiteTiming SiteTiming::of(const RankData& rank, const SiteData& site, double completed_bytes) {
  const auto calls = static_cast<double>(site.calls);
  const double seconds = rank.time.seconds(site.exclusive);
  SiteTiming timing{.quickest_pace = seconds / calls,
                    .quickest_rank = rank.rank,
                    .seconds_for_sends = rank.time.seconds(site.waiting_for_sends)};

  // Assume that a class's calls are spread log-uniformly. The sum is then scaled to the measured time.
  const auto typical = [&](const DurationClass& each) {
    return rank.time.seconds(each.least) * std::numbers::log2e;
  };
  Calls brief{calls};
  double counted_seconds = 0;
  for (const DurationClass& each : site.durations) {
    brief.count = std::max(0.0, brief.count - static_cast<double>(each.calls));
    counted_seconds += static_cast<double>(each.calls) * typical(each);
  }
  constexpr double kLongestBrief = 2e-6;
  brief.seconds = site.durations.empty()
                      ? seconds
                      : brief.count * std::min(kLongestBrief, 2 * rank.time.seconds(site.shortest));
  const double scale = seconds / std::max(brief.seconds + counted_seconds, 1e-18);
  const auto add = [&](double count, double each) {
    const std::size_t index = std::bit_width(whole_number(each * 1e6) >> 1);
    Calls& into = timing.by_duration[std::min(index, timing.by_duration.size() - 1)];
    into = {into.count + count, into.seconds + count * each};
    if (each < timing.quickest_pace / 4) timing.quick_weighted_seconds += seconds * count / calls;
  };
  if (brief.count > 0) add(brief.count, scale * brief.seconds / brief.count);
  for (const DurationClass& each : site.durations)
    add(static_cast<double>(each.calls), scale * typical(each));

  timing.bytes = completed_bytes * calls;
  timing.most_bytes = completed_bytes;
  for (const auto& [channel, sizes] : site.sizes) {
    if (channel == format::Channel::tau_collective || channel == format::Channel::received_in_wait) continue;
    timing.bytes = std::max(timing.bytes, static_cast<double>(sizes.bytes.sum));
    timing.most_bytes = std::max(timing.most_bytes, static_cast<double>(sizes.bytes.most));
  }
  return timing;
}

void SiteTiming::merge(const SiteTiming& other) {
  for (std::size_t i = 0; i < by_duration.size(); ++i) {
    by_duration[i].count += other.by_duration[i].count;
    by_duration[i].seconds += other.by_duration[i].seconds;
  }
  if (other.quickest_rank >= 0 && (quickest_rank < 0 || std::pair(other.quickest_pace, other.quickest_rank) <
                                                            std::pair(quickest_pace, quickest_rank))) {
    quickest_pace = other.quickest_pace;
    quickest_rank = other.quickest_rank;
  }
  quick_weighted_seconds += other.quick_weighted_seconds;
  seconds_for_sends += other.seconds_for_sends;
  bytes += other.bytes;
  most_bytes = std::max(most_bytes, other.most_bytes);
}

}  // namespace taushim
