#include "core/runtime/record/block/run_clock.hpp"

#include <algorithm>
#include <utility>

#include "core/base/guest.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

RunClock::RunClock(LiveBlock& block, ClockSource source) : header_(block.header()), source_(source) {
  header_.epoch_offset_ns = read_epoch_offset();
  header_.first_clock = header_.last_clock = read_both_clocks();
}

bool RunClock::is_trusted() const noexcept {
  return source_ != ClockSource::cycle_counter ||
         !unless_it_throws(has_kernel_rejected_counter).value_or(false);
}

void RunClock::store_time() {
  if (state_ != State::stopped) store_whole(header_.last_clock, read_both_clocks());
}

void RunClock::stamp() {
  const std::lock_guard lock(mutex_);
  store_time();
}

bool RunClock::try_stamp() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) store_time();
  return lock.owns_lock();
}

void RunClock::set_state(State next) noexcept {
  if (state_ == State::stopped) return;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  if (state_ == next || state_ == State::stopped) return;
  account_for_time_off();
  if (next == State::stopped) store_time();
  if (next == State::recording) resumed_at_ = now();
  state_ = next;
}

void RunClock::count_starts_and_ends(int change) noexcept {
  if (state_ == State::stopped) return;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  account_for_time_off();
  starts_and_ends_ += change;
}

// Adds up the time that is left out of the run. Call this before changing `state_` or `starts_and_ends_`.
void RunClock::account_for_time_off() {
  if (header_.init_end == 0) return;
  const Ticks until = std::max(now(), accounted_until_);
  const Ticks elapsed = until - std::exchange(accounted_until_, until);
  if (state_ == State::paused) {
    paused_ += elapsed;
  } else if (starts_and_ends_ > 0) {
    starting_and_ending_ += elapsed;
  }
  if (header_.finalize_begin != 0) return;
  header_.paused = paused_;
  header_.starting_and_ending = starting_and_ending_;
}

void RunClock::mark_init_end() {
  const std::lock_guard lock(mutex_);
  store_time();
  const double seconds = Timebase(header_.first_clock, header_.last_clock, 0).seconds(1'000'000);
  ticks_per_millisecond_ = static_cast<Ticks>(1000 / seconds);
  resumed_at_ = header_.init_end = accounted_until_ = now();
}

void RunClock::mark_finalize_begin() {
  const GuestScope guest;
  const std::lock_guard lock(mutex_);
  account_for_time_off();
  header_.finalize_begin = now();
}

void RunClock::reopen_run() {
  const std::lock_guard lock(mutex_);
  std::atomic_ref(header_.flags) &= ~format::finalized;
  header_.finalize_begin = 0;
  resumed_at_ = now();
  account_for_time_off();
}

}  // namespace taushim
