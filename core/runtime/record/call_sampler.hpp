#pragma once

#include <atomic>
#include <cstdint>

#include "core/runtime/record/site.hpp"

namespace taushim {

/// Decides which of a thread's calls to time, among polls and calls that wait for no other rank. While a
/// thread makes very many, those at a site that has proved short are only counted, except for a random
/// sample. Each is charged the mean of the site's recent samples, up to the time between the clock readings
/// around them.
///
/// Meanwhile the observer's thread ticks, and a call that sees a tick reads the clock. So a stall longer than
/// a tick is always found. Shorter ones are found by chance, and a site that has many is timed again.
class CallSampler {
 public:
  static constexpr double kTickSeconds = 0.01;

  /// Call this before each such call. Returns whether it goes untimed.
  [[gnu::always_inline]] bool skips(const Site& site) {
    return --until_sample_ > 0 && site.is_short && !has_ticked();
  }
  [[nodiscard]] bool has_ticked() const { return tick_.load(std::memory_order_relaxed) != seen_tick_; }
  /// When the last timed call ended. An untimed one began after that, and less than a tick after.
  [[nodiscard]] Ticks last_reading() const { return last_reading_; }

  /// When to say that an untimed call began, which has read the clock at its `end` after all. `may_be_slow`
  /// says that a long time since the last reading was spent in this call, if it was spent in any.
  [[nodiscard]] Ticks start_of_untimed(const Site& site, Ticks end, bool may_be_slow,
                                       Ticks ticks_per_millisecond) const;

  [[gnu::always_inline]] void count_skipped(Site& site) {
    if (site.unsettled++ != 0) [[likely]] {
      return;
    }
    site.next_unsettled = unsettled_;
    unsettled_ = &site;
    site.record->left = last_reading_ + 1;
  }

  /// What `settle` has charged.
  struct Settled {
    std::uint32_t polls = 0;
    Ticks in_polls = 0;
    bool has_other_calls = false;
  };
  /// Charges the untimed calls since the last reading. Call it before `note_timed`, if there are any.
  Settled settle(Ticks until);
  [[nodiscard]] bool has_unsettled() const { return unsettled_ != nullptr; }
  /// Call this after every timed call, of any kind.
  void note_timed(Ticks end) { last_reading_ = end; }

  /// Whether the call that `skips` just refused is a sample. If so, call `note_sample` or `pass_sample` next.
  [[nodiscard]] bool is_sample_due() const { return until_sample_ <= 0; }
  void note_sample(Site& site, Ticks spent, Ticks ticks_per_millisecond);
  void pass_sample();

  /// Call this after any call that took `Site::brief` or longer.
  void note_slow(Site& site, Ticks spent, Ticks ticks_per_millisecond) const;

  /// Times every call until the next sample.
  void interrupt() { seen_tick_ = kUnseen; }

  /// For the observer's thread, `seconds` after its last call. Returns whether it must tick again within
  /// `kTickSeconds`. With `is_last`, every call is timed from now on.
  bool tick(double seconds, bool is_last);

 private:
  /// The values of `tick_` while nobody ticks, and of `seen_tick_` while every call is timed.
  static constexpr std::uint32_t kSilent = 0, kUnseen = 1;
  static constexpr int kMeanGap = 32;

  int until_sample_ = kMeanGap;
  std::uint32_t seen_tick_ = kUnseen;
  std::atomic<std::uint32_t> tick_ = kSilent;
  /// A count of the samples at short sites, and its value at the last tick.
  std::atomic<std::uint32_t> short_samples_ = 0;
  std::uint32_t short_samples_at_tick_ = 0;
  std::uint32_t ticks_ = 0;
  /// A list of the sites whose untimed calls since `last_reading_` have not been charged any time yet.
  Site* unsettled_ = nullptr;
  Ticks last_reading_ = 0;
  std::uint32_t random_ = 1;
};

}  // namespace taushim
