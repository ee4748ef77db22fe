#include "core/runtime/record/short_call_sampler.hpp"

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

// `Site::short_mean` is in 256ths of a tick, since a call may be shorter than a tick.
constexpr Ticks kPartsOfTick = 256;
constexpr std::uint8_t kSamplesForProof = 32;

}  // namespace

void ShortCallSampler::settle(Ticks until) {
  const Ticks window = until - std::min(until, last_reading_);
  const auto estimate = [](const Site& site) {
    return (site.unsettled * Ticks{site.short_mean} + kPartsOfTick / 2) / kPartsOfTick;
  };
  Ticks all = 0;
  for (const Site* site = unsettled_; site != nullptr; site = site->next_unsettled) all += estimate(*site);
  for (Site* site = std::exchange(unsettled_, nullptr); site != nullptr; site = site->next_unsettled) {
    const Ticks spent = all <= window ? estimate(*site) : estimate(*site) * window / all;
    site->unsettled = 0;
    site->record->is_estimated = 1;
    site->record->total += spent;
    site->until_look -= static_cast<std::int64_t>(spent);
  }
}

// A regular gap could fall in step with the application's loop.
void ShortCallSampler::pass_sample() {
  random_ = random_ * 1664525 + 1013904223;
  until_sample_ = kMeanGap / 2 + static_cast<int>((random_ >> 16) % (kMeanGap + 1));
  interrupt();
}

void ShortCallSampler::note_sample(Site& site, Ticks start, Ticks end, Ticks ticks_per_millisecond) {
  pass_sample();
  if (const Ticks spent = end - start; spent < site.brief) {
    site.short_samples = std::min<std::uint8_t>(site.short_samples + 1, kSamplesForProof);
    const std::int64_t change = static_cast<std::int64_t>(spent * kPartsOfTick) - site.short_mean;
    site.short_mean +=
        static_cast<std::uint32_t>(site.short_samples < 16 ? change / site.short_samples : change / 16);
    // Reading the clock adds only 4% to a call of half a microsecond.
    site.is_short = site.short_samples == kSamplesForProof && site.record->total >= site.timed_until &&
                    site.short_mean < kPartsOfTick * ticks_per_millisecond / 2000;
  }

  if (end - std::exchange(last_sample_, end) > long_window(ticks_per_millisecond)) close_since_ = end;
  if (end - close_since_ < ticks_per_millisecond) return;
  if (clock_.runs()) tick_ = clock_.read();
  wants_clock_ = site.is_short && !was_given_clock_;
}

void ShortCallSampler::use_clock(CoarseClock clock) {
  clock_ = clock;
  was_given_clock_ = true;
  wants_clock_ = false;
}

void ShortCallSampler::note_slow(Site& site, Ticks spent, Ticks ticks_per_millisecond) const {
  // A site's first calls are often slow, while the library warms up.
  if (site.short_samples < kSamplesForProof / 8) return;
  // A slow call that sampling found represents others that we missed, until those would add up to a tick.
  const Ticks longest_tick = 10 * ticks_per_millisecond;
  // The timer interrupt itself delays a call briefly. Samples find other causes of such delays just as soon.
  const bool may_be_the_tick = !is_sample_due() && spent < ticks_per_millisecond / 8;
  const Ticks stands_for =
      site.is_short && !may_be_the_tick ? std::min(kMeanGap * spent, spent + longest_tick) : spent;
  // Credit for past time is capped, or after a long steady phase we would be slow to react to a change.
  const Ticks total = site.record->total, most_credit = 100 * ticks_per_millisecond;
  site.timed_until = std::max(site.timed_until, total - std::min(total, most_credit)) + 25 * stands_for;
  if (site.timed_until > total) site.is_short = false;
}

}  // namespace taushim
