#include "core/runtime/record/short_call_sampler.hpp"

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

// `Site::short_mean` is in these parts of a tick, since a call may be shorter than one.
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
  // One that was found by chance stands for others, until those would have met a tick.
  const Ticks longest_tick = 10 * ticks_per_millisecond;
  // The kernel's timer holds a call up by itself. Samples find other causes of such short delays as soon.
  const bool may_be_the_tick = !is_sample_due() && spent < ticks_per_millisecond / 8;
  const Ticks stands_for =
      site.is_short && !may_be_the_tick ? std::min(kMeanGap * spent, spent + longest_tick) : spent;
  // What a quiet past has earned is limited, or a long run would hide a change for a long time.
  const Ticks total = site.record->total, most_credit = 100 * ticks_per_millisecond;
  site.timed_until = std::max(site.timed_until, total - std::min(total, most_credit)) + 25 * stands_for;
  if (site.timed_until > total) site.is_short = false;
}

}  // namespace taushim
