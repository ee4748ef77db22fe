#pragma once

#include <cstdint>

#include "core/runtime/record/coarse_clock.hpp"
#include "core/runtime/record/site.hpp"

namespace taushim {

/// Decides which of a thread's failed polls to time. In a tight loop at one site, reading the clock would
/// cost more than the poll, so a window of polls is only counted, and gets the time that the timed ones
/// around it suggest, never more than the window lasted.
///
/// A tick of the coarse clock ends a window, and shows whether a poll or the application held it up. Of a
/// long window without a tick, nobody knows. That time goes to the application, and every poll is timed for
/// long enough to keep such time under 3% of the run.
class PollSampler {
 public:
  /// Whether this call at `site` goes untimed. Afterwards, whether it may stay so.
  [[nodiscard]] bool skips(const Site& site) const { return &site == skipping_ && clock_.read() == tick_; }

  /// After a call that `skips` allowed and that failed.
  void count_skipped() {
    if (++skipped_ == kWindow) skipping_ = nullptr;
  }

  /// After every other poll. `start` is zero if it was not timed. Adds the estimate for the window that it
  /// ends to that window's site, and returns its own start.
  Ticks note(Site& site, Ticks start, Ticks end, bool failed, Ticks ticks_per_millisecond);

  /// Whether a clock is all that is missing for polls to go untimed.
  [[nodiscard]] bool wants_clock() const { return streak_ == kWarmUp && !was_given_clock_; }
  void use_clock(CoarseClock clock);

 private:
  /// With the timed poll that makes a prime, since libraries do extra work in every eighth or so.
  static constexpr std::uint32_t kWindow = 30;
  /// Polls that must fail in quick succession before any goes untimed.
  static constexpr std::uint32_t kWarmUp = 200;

  const Site* skipping_ = nullptr;
  CoarseClock clock_;
  std::uint64_t tick_ = 0;
  std::uint32_t skipped_ = 0;
  std::uint32_t streak_ = 0;
  Site* last_site_ = nullptr;
  Ticks last_end_ = 0;
  /// A running mean of the timed polls, times eight.
  Ticks eight_polls_ = 0;
  /// Time in tight loops, less 32 times that of the windows that nothing explains. While it is negative,
  /// every poll is timed.
  std::int64_t credit_ = 0;
  bool was_given_clock_ = false;
};

}  // namespace taushim
