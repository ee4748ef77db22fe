#pragma once

#include <atomic>
#include <mutex>

#include "core/base/clock.hpp"
#include "core/runtime/record/block/live_block.hpp"

namespace taushim {

/// A rank's clock, and the times in its block's header: when the run began and ended, how much of it was left
/// out, and until when the data is known. Any thread may use it.
class RunClock {
 public:
  enum class State : std::uint8_t { recording, paused, stopped };

  RunClock(LiveBlock& block, ClockSource source);

  [[nodiscard]] Ticks now() const { return read_clock(source_); }
  [[nodiscard]] ClockPair read_both_clocks() const { return read_clock_pair(source_); }
  /// This is only a guess until `mark_init_end` has measured it.
  [[nodiscard]] Ticks ticks_per_millisecond() const {
    return ticks_per_millisecond_.load(std::memory_order_relaxed);
  }
  /// False if the kernel no longer trusts the clock that we chose.
  [[nodiscard]] bool is_trusted() const noexcept;

  /// Stores the current time in the header, which also makes the tick rate more accurate.
  void stamp();
  /// Like `stamp`, but returns false instead of waiting for the lock, so a signal handler may call it.
  bool try_stamp();

  [[nodiscard]] State state() const { return state_; }
  /// When the run began, or last went on after a pause.
  [[nodiscard]] Ticks resumed_at() const { return resumed_at_.load(std::memory_order_relaxed); }
  /// The state `stopped` is permanent, and entering it stores the time at which measurement ended.
  void set_state(State next) noexcept;
  /// Stops in a forked child, which must neither write to its parent's file nor wait for a lock.
  void abandon() noexcept { state_ = State::stopped; }

  void mark_init_end();
  void mark_finalize_begin();
  /// MPI is in use again after `mark_finalize_begin`, so the run goes on.
  void reopen_run();
  /// Call these around a call that starts or ends MPI in the middle of the run. Its time is left out.
  void begin_start_or_end() noexcept { count_starts_and_ends(+1); }
  void end_start_or_end() noexcept { count_starts_and_ends(-1); }

 private:
  void store_time();
  void count_starts_and_ends(int change) noexcept;
  void account_for_time_off();

  format::Header& header_;
  const ClockSource source_;
  std::atomic<State> state_ = State::recording;
  std::atomic<Ticks> ticks_per_millisecond_ = 1'000'000;
  std::atomic<Ticks> resumed_at_ = 0;

  std::mutex mutex_;
  int starts_and_ends_ = 0;
  /// The time that has been left out of the run, up to `accounted_until_`.
  Ticks paused_ = 0;
  Ticks starting_and_ending_ = 0;
  Ticks accounted_until_ = 0;
};

}  // namespace taushim
