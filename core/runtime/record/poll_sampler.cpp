#include "core/runtime/record/poll_sampler.hpp"

#include <algorithm>
#include <utility>

namespace taushim {

Ticks PollSampler::note(Site& site, Ticks start, Ticks end, bool failed, Ticks ticks_per_millisecond) {
  const Ticks long_window = ticks_per_millisecond / 20;
  const Ticks tight_poll = long_window / (kWindow + 1);
  end = std::max(end, last_end_);
  const Ticks elapsed = end - last_end_;
  if (start == 0) start = end - std::min(elapsed, eight_polls_ / 8);
  start = std::clamp(start, last_end_, end);

  const std::uint32_t skipped = std::exchange(skipped_, 0);
  if (skipped != 0) {
    const Ticks estimate = std::min(skipped * eight_polls_ / 8, start - last_end_);
    last_site_->record->total += estimate;
    last_site_->until_look -= static_cast<std::int64_t>(estimate);
  }
  if (skipped != 0 && elapsed > long_window) exact_until_ = end + 32 * elapsed;

  const bool is_tight = failed && &site == last_site_ && elapsed <= (skipped + 1) * tight_poll;
  streak_ = is_tight ? std::min(streak_ + 1, kWarmUp) : 0;
  if (is_tight) eight_polls_ += std::min(end - start, tight_poll) - eight_polls_ / 8;
  last_site_ = &site;
  last_end_ = end;
  skipping_ = streak_ == kWarmUp && end >= exact_until_ ? &site : nullptr;
  return start;
}

}  // namespace taushim
