#include "core/runtime/observe/interval_recorder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace taushim {
namespace {

using SiteTime = format::Interval::SiteTime;
using FrameSamples = format::Interval::FrameSamples;
using IntervalValue = format::Interval::Value;

float& cost_of(SiteTime& entry) { return entry.seconds; }
std::uint64_t& cost_of(FrameSamples& entry) { return entry.count; }
std::uint32_t subject_of(const SiteTime& entry) { return entry.site; }
LiveCosts::FrameKey subject_of(const FrameSamples& entry) {
  return {entry.frame.module, entry.frame.kind, entry.frame.offset};
}

// Puts `entry` into a list that is sorted by cost, if it is costlier than the last.
template <class Entry, std::size_t kLength>
void keep_if_costly(std::array<Entry, kLength>& list, Entry entry) {
  for (Entry& kept : list) {
    if (cost_of(entry) > cost_of(kept)) std::swap(entry, kept);
  }
}

template <class Entry, std::size_t kLength>
std::array<Entry, kLength> costliest_of_both(std::array<Entry, kLength> first,
                                             std::array<Entry, kLength> second) {
  std::array<Entry, kLength> both{};
  for (Entry& entry : first) {
    for (Entry& other : second) {
      if (subject_of(entry) == subject_of(other)) cost_of(entry) += std::exchange(cost_of(other), 0);
    }
    keep_if_costly(both, entry);
  }
  for (const Entry& entry : second) keep_if_costly(both, entry);
  return both;
}

}  // namespace

IntervalRecorder::Seconds IntervalRecorder::end_interval() {
  const std::lock_guard lock(mutex_);
  const RankData rank = recorder_.read_back_times();
  const Ticks end = rank.finalize_begin != 0 ? rank.finalize_begin : rank.last_known;
  if (rank.init_end == 0 || end <= std::max(reached_, rank.init_end)) return length_;
  LiveCosts costs = recorder_.block().costs(end);
  MetricValues metrics = metrics_over_time(rank);
  // Estimated time in failed polls may fall. Keep sums from falling, or that time would be counted again.
  for (auto& [name, metric] : metrics) {
    const auto earlier = metrics_.find(name);
    if (earlier != metrics_.end() && metric.combine == Combine::sum)
      metric.value = std::max(metric.value, earlier->second.value);
  }
  const Interval interval = interval_until(rank, end, costs, metrics);
  if (!store(used_, interval)) return length_;
  reached_ = end;
  costs_ = std::move(costs);
  metrics_ = std::move(metrics);
  if (++used_ < kMostIntervals) return length_;
  // Merge neighbours in place. A kill meanwhile loses at most the pair that is being written.
  for (used_ = 0; used_ < kMostIntervals / 2; ++used_) {
    Interval pair = stored(2 * used_);
    merge(pair, stored(2 * used_ + 1));
    store(used_, pair);
  }
  return length_ *= 2;
}

IntervalRecorder::Interval IntervalRecorder::interval_until(const RankData& rank, Ticks end,
                                                            const LiveCosts& costs,
                                                            const MetricValues& metrics) {
  Interval interval{{.start = std::max(reached_, rank.init_end), .end = end, .metrics = kIntervalMetrics}};
  MetricValues own = metrics;
  subtract_sums(own, metrics_);
  for (std::size_t slot = 0; const Metric& metric : metrics::kAll) {
    if (!metric.is_kept_over_time) continue;
    const auto found = own.find(metric.name);
    const format::Metric* const record =
        found == own.end() ? nullptr : recorder_.annotations().record_of(metric);
    interval.values.at(slot++) = record == nullptr
                                     ? IntervalValue{.value = std::numeric_limits<double>::quiet_NaN()}
                                     : IntervalValue{.metric = record->id, .value = found->second.value};
  }
  for (std::uint32_t site = 1; site < costs.ticks_by_site.size(); ++site) {
    const Ticks now = costs.ticks_by_site[site];
    const Ticks before = site < costs_.ticks_by_site.size() ? costs_.ticks_by_site[site] : 0;
    keep_if_costly(interval.fixed.sites,
                   {site, static_cast<float>(rank.time.seconds(now - std::min(now, before)))});
  }
  for (const auto& [key, count] : costs.samples_by_frame) {
    const auto before = costs_.samples_by_frame.find(key);
    const auto& [module, kind, offset] = key;
    keep_if_costly(
        interval.fixed.frames,
        {{module, kind, offset}, count - (before == costs_.samples_by_frame.end() ? 0 : before->second)});
  }
  return interval;
}

void IntervalRecorder::merge(Interval& into, const Interval& next) {
  into.fixed.end = next.fixed.end;
  into.fixed.sites = costliest_of_both(into.fixed.sites, next.fixed.sites);
  into.fixed.frames = costliest_of_both(into.fixed.frames, next.fixed.frames);
  for (std::size_t slot = 0; const Metric& metric : metrics::kAll) {
    if (!metric.is_kept_over_time) continue;
    IntervalValue& first = into.values.at(slot);
    const IntervalValue& second = next.values.at(slot++);
    if (std::isnan(first.value)) {
      first = second;
    } else if (!std::isnan(second.value)) {
      first.value = combined(metric.combine, first.value, second.value);
    }
  }
}

// False if the block has no room.
bool IntervalRecorder::store(std::size_t place, const Interval& interval) {
  if (place == records_.size()) {
    records_.reserve(kMostIntervals);
    void* const record =
        recorder_.block().append(format::encode(interval.fixed, format::bytes_of(interval.values)));
    if (record != nullptr) records_.push_back(static_cast<format::Interval*>(record));
    return record != nullptr;
  }
  // Clear `end` first. Readers skip a record without a length, so none sees a half-written one.
  format::Interval& record = *records_[place];
  std::atomic_ref(record.end).store(0);
  record.start = interval.fixed.start;
  record.sites = interval.fixed.sites;
  record.frames = interval.fixed.frames;
  std::memcpy(&record + 1, interval.values.data(), sizeof interval.values);
  std::atomic_ref(record.end).store(interval.fixed.end);
  return true;
}

IntervalRecorder::Interval IntervalRecorder::stored(std::size_t place) const {
  Interval interval{*records_[place]};
  std::memcpy(interval.values.data(), records_[place] + 1, sizeof interval.values);
  return interval;
}

}  // namespace taushim
