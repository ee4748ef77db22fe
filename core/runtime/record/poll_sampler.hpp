#pragma once

#include <cstdint>

#include "core/runtime/record/coarse_clock.hpp"
#include "core/runtime/record/site.hpp"

namespace taushim {

/// Decides which of a thread's failed polls to time. In a tight loop at one site, reading the clock would
/// cost more than the poll, so a window of polls is only counted. Their time is estimated from the timed
/// polls around them, and is never more than the window lasted.
///
/// A tick of the coarse clock ends a window, and shows whether a poll or the application was slow. If a
/// window is long but has no tick, we cannot tell which was. That time goes to the application, and every
/// poll is then timed for long enough to keep such time under 3% of the run.
class PollSampler {
 public:
  /// Before a call at `site`: whether it goes untimed. After it: whether no tick has ended the window.
  [[nodiscard]] bool skips(const Site& site) const { return &site == skipping_ && clock_.read() == tick_; }

  /// Call this after a failed poll that `skips` allowed.
  void count_skipped() {
    if (++skipped_ == kWindow) skipping_ = nullptr;
  }

  /// Call this after any poll that `count_skipped` does not cover. `start` is zero if it was not timed. It
  /// ends the window, adds the window's estimated time to its site, and returns the poll's own start.
  Ticks note(Site& site, Ticks start, Ticks end, bool failed, Ticks ticks_per_millisecond);

  /// The untimed polls of the window that `note` last ended, and the time that it gave them.
  struct Skipped {
    std::uint32_t polls = 0;
    Ticks ticks = 0;
  };
  [[nodiscard]] Skipped last_skipped() const { return last_skipped_; }

  /// Whether polls could go untimed once `use_clock` is called.
  [[nodiscard]] bool wants_clock() const { return streak_ == kWarmUp && !was_given_clock_; }
  void use_clock(CoarseClock clock);

 private:
  /// With the timed poll the period is 31, a prime, since libraries do extra work in every eighth poll or so.
  static constexpr std::uint32_t kWindow = 30;
  /// Polls that must fail in quick succession before any goes untimed.
  static constexpr std::uint32_t kWarmUp = 200;

  const Site* skipping_ = nullptr;
  CoarseClock clock_;
  std::uint64_t tick_ = 0;
  std::uint32_t skipped_ = 0;
  std::uint32_t streak_ = 0;
  Skipped last_skipped_;
  Site* last_site_ = nullptr;
  Ticks last_end_ = 0;
  /// A running mean of the timed polls, times eight.
  Ticks eight_polls_ = 0;
  /// Time in tight loops, less 32 times the length of long windows without a tick. While this is negative,
  /// every poll is timed.
  std::int64_t credit_ = 0;
  bool was_given_clock_ = false;
};

}  // namespace taushim
