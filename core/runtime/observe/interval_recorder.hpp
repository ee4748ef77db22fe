#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <vector>

#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Cuts a rank's run into intervals, to show its course without a trace. Their number is fixed: when they are
/// used up, neighbours merge, and later ones are twice as long.
class IntervalRecorder {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr std::size_t kMostIntervals = 64;
  static constexpr Seconds kFirstLength{0.24};

  explicit IntervalRecorder(Recorder& recorder) : recorder_(recorder) {}

  /// Records the time since the last call as an interval, and returns how long the next should be. Any thread
  /// may call this. If it throws, the next interval covers this one as well.
  Seconds end_interval();

 private:
  static constexpr std::uint32_t kIntervalMetrics =
      std::ranges::count_if(metrics::kAll, &Metric::is_kept_over_time);

  struct Interval {
    format::Interval fixed{};
    /// In the order of `metrics::kAll`, for those that are kept over time.
    std::array<format::Interval::Value, kIntervalMetrics> values{};
  };

  Interval interval_until(const RankData& rank, Ticks end, const LiveCosts& costs,
                          const MetricValues& metrics);
  static void merge(Interval& into, const Interval& next);
  bool store(std::size_t place, const Interval& interval);
  [[nodiscard]] Interval stored(std::size_t place) const;

  Recorder& recorder_;
  std::mutex mutex_;
  std::vector<format::Interval*> records_;
  /// How many of `records_` hold an interval. The rest are left over from the last merge.
  std::size_t used_ = 0;
  Seconds length_ = kFirstLength;
  /// The end of the last interval, and the rank's totals then.
  Ticks reached_ = 0;
  LiveCosts costs_;
  MetricValues metrics_;
};

}  // namespace taushim
