#include "core/runtime/record/poll_sampler.hpp"

#include <algorithm>
#include <utility>

namespace taushim {

Ticks PollSampler::note(Site& site, Ticks start, Ticks end, bool failed, Ticks ticks_per_millisecond) {
  const Ticks long_window = ticks_per_millisecond / 20;
  const Ticks tight_poll = long_window / (kWindow + 1);
  end = std::max(end, last_end_);
  const Ticks elapsed = end - last_end_;
  const std::uint32_t skipped = std::exchange(skipped_, 0);
  const Ticks estimate = skipped * eight_polls_ / 8;
  const std::uint64_t tick = clock_.read();
  const bool has_ticked = std::exchange(tick_, tick) != tick;

  const bool has_stalled = start == 0 && has_ticked && elapsed > long_window;
  if (start == 0) start = has_stalled ? last_end_ + estimate : end - std::min(elapsed, eight_polls_ / 8);
  start = std::clamp(start, last_end_, end);
  last_skipped_ = {skipped, std::min(estimate, start - last_end_)};
  if (skipped != 0) {
    last_site_->record->total += last_skipped_.ticks;
    last_site_->until_look -= static_cast<std::int64_t>(last_skipped_.ticks);
  }

  const bool is_tight = failed && &site == last_site_ && elapsed <= (skipped + 1) * tight_poll;
  // Credit is capped, or after a long steady phase we would be slow to react to a change.
  const auto most_credit = static_cast<std::int64_t>(100 * ticks_per_millisecond);
  if (skipped != 0 && !has_ticked && start - last_end_ > long_window) {
    credit_ -= static_cast<std::int64_t>(32 * (start - last_end_));
  } else if (is_tight || credit_ < 0) {
    credit_ = std::min(credit_ + static_cast<std::int64_t>(elapsed), is_tight ? most_credit : 0);
  }
  streak_ = is_tight ? std::min(streak_ + 1, kWarmUp) : 0;
  if (is_tight) eight_polls_ += std::min(end - start, tight_poll) - eight_polls_ / 8;
  last_site_ = &site;
  last_end_ = end;
  skipping_ = streak_ == kWarmUp && credit_ >= 0 && clock_.runs() ? &site : nullptr;
  return start;
}

void PollSampler::use_clock(CoarseClock clock) {
  clock_ = clock;
  was_given_clock_ = true;
}

}  // namespace taushim
