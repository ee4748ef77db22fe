#pragma once

#include <cstdint>

#include "core/runtime/record/coarse_clock.hpp"
#include "core/runtime/record/site.hpp"

namespace taushim {

/// Decides which of a thread's calls to time, among calls that wait for no other rank. While calls come in
/// quick succession, those at a site that has proved short are only counted, except for a random sample. Each
/// is charged the mean of the site's recent samples, up to the time between the clock readings around them.
///
/// A call during which the coarse clock ticks is examined, so a stall longer than a tick is always found, and
/// shorter stalls once they add up to about a tick. After a slow call, its site is timed for long enough to
/// keep what may have been missed under 4% of the site's time.
class ShortCallSampler {
 public:
  /// Call this before each call that waits for no other rank. Returns whether the call goes untimed.
  [[gnu::always_inline]] bool skips(const Site& site) {
    return --until_sample_ > 0 && site.is_short && clock_.read() == tick_;
  }
  /// The coarse clock's value when `skips` last returned true.
  [[nodiscard]] std::uint64_t tick() const { return tick_; }
  [[nodiscard]] bool has_ticked_since(std::uint64_t tick) const { return clock_.read() != tick; }
  /// Whether an untimed call that saw a tick may have stalled. If so, it is timed from `last_reading`.
  [[nodiscard]] bool may_have_stalled(Ticks end, Ticks ticks_per_millisecond) const {
    return end - last_reading_ > long_window(ticks_per_millisecond);
  }
  /// When the last timed call ended. An untimed one began after that, and less than a tick after.
  [[nodiscard]] Ticks last_reading() const { return last_reading_; }
  [[nodiscard]] bool has_seen_no_call_since(Ticks end) const {
    return last_reading_ == end && unsettled_ == nullptr;
  }

  [[gnu::always_inline]] void count_skipped(Site& site) {
    ++site.record->calls;
    if (site.unsettled++ != 0) [[likely]] {
      return;
    }
    site.next_unsettled = unsettled_;
    unsettled_ = &site;
    site.record->left = last_reading_ + 1;
  }

  /// Call this after every timed call, of any kind.
  [[gnu::always_inline]] void note_timed(Ticks start, Ticks end) {
    if (unsettled_ != nullptr) [[unlikely]] {
      settle(start >= last_reading_ ? start : end);
    }
    last_reading_ = end;
  }

  /// Whether the call that `skips` just refused is a sample. If so, call `note_sample` or `pass_sample` next.
  [[nodiscard]] bool is_sample_due() const { return until_sample_ <= 0; }
  void note_sample(Site& site, Ticks start, Ticks end, Ticks ticks_per_millisecond);
  void pass_sample();

  /// Call this after any call that took `Site::brief` or longer.
  void note_slow(Site& site, Ticks spent, Ticks ticks_per_millisecond) const;

  /// Times every call until the next sample.
  void interrupt() { tick_ = kNoTick; }

  /// Whether calls could go untimed once `use_clock` is called.
  [[nodiscard]] bool wants_clock() const { return wants_clock_; }
  void use_clock(CoarseClock clock);

 private:
  static constexpr std::uint64_t kNoTick = UINT64_MAX;
  static constexpr int kMeanGap = 32;

  /// Calls count as being in quick succession while samples are at most this far apart.
  static Ticks long_window(Ticks ticks_per_millisecond) { return ticks_per_millisecond / 20; }

  void settle(Ticks until);

  int until_sample_ = kMeanGap;
  std::uint64_t tick_ = kNoTick;
  CoarseClock clock_;
  /// A list of the sites whose untimed calls since `last_reading_` have not been charged any time yet.
  Site* unsettled_ = nullptr;
  Ticks last_reading_ = 0;
  Ticks last_sample_ = 0;
  Ticks close_since_ = 0;
  std::uint32_t random_ = 1;
  bool wants_clock_ = false;
  bool was_given_clock_ = false;
};

}  // namespace taushim
