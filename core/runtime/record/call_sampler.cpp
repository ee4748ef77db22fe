#include "core/runtime/record/call_sampler.hpp"

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

// `Site::short_mean` is in 256ths of a tick, since a call may be shorter than a tick.
constexpr Ticks kPartsOfTick = 256;
constexpr std::uint8_t kSamplesForProof = 32;

Ticks estimate_of(const Site& site, Ticks calls) {
  return (calls * site.short_mean + kPartsOfTick / 2) / kPartsOfTick;
}

}  // namespace

Ticks CallSampler::start_of_untimed(const Site& site, Ticks end, bool may_be_slow,
                                    Ticks ticks_per_millisecond) const {
  const Ticks elapsed = end - std::min(end, last_reading_);
  // The tick itself may take the rank's CPU for some tens of microseconds.
  const bool has_stalled = has_ticked() && elapsed > ticks_per_millisecond / 8;
  const Ticks others = std::min(elapsed, estimate_of(site, site.unsettled));
  const bool was_slow = may_be_slow && elapsed - others > site.brief;
  return end - (has_stalled || was_slow ? elapsed - others : std::min(elapsed, estimate_of(site, 1)));
}

CallSampler::Settled CallSampler::settle(Ticks until) {
  const Ticks window = until - std::min(until, last_reading_);
  Ticks all = 0;
  for (const Site* site = unsettled_; site != nullptr; site = site->next_unsettled)
    all += estimate_of(*site, site->unsettled);
  Settled settled;
  for (Site* site = std::exchange(unsettled_, nullptr); site != nullptr; site = site->next_unsettled) {
    const Ticks estimate = estimate_of(*site, site->unsettled);
    const Ticks spent = all <= window ? estimate : estimate * window / all;
    if (site->polls != nullptr) {
      settled.polls += site->unsettled;
      settled.in_polls += spent;
    } else {
      settled.has_other_calls = true;
    }
    site->unsettled = 0;
    site->record->is_estimated = 1;
    site->record->total += spent;
    site->until_look -= static_cast<std::int64_t>(spent);
  }
  return settled;
}

// A regular gap could fall in step with the application's loop.
void CallSampler::pass_sample() {
  random_ = random_ * 1664525 + 1013904223;
  until_sample_ = kMeanGap / 2 + static_cast<int>((random_ >> 16) % (kMeanGap + 1));
  interrupt();
}

void CallSampler::note_sample(Site& site, Ticks spent, Ticks ticks_per_millisecond) {
  pass_sample();
  if (spent < site.brief) {
    site.short_samples = std::min<std::uint8_t>(site.short_samples + 1, kSamplesForProof);
    const std::int64_t change = static_cast<std::int64_t>(spent * kPartsOfTick) - site.short_mean;
    site.short_mean +=
        static_cast<std::uint32_t>(site.short_samples < 16 ? change / site.short_samples : change / 16);
    // Reading the clock adds only 4% to a call of half a microsecond.
    site.is_short = site.short_samples == kSamplesForProof && site.record->total >= site.timed_until &&
                    site.short_mean < kPartsOfTick * ticks_per_millisecond / 2000;
  }
  if (site.is_short)
    short_samples_.store(short_samples_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (const std::uint32_t tick = tick_.load(std::memory_order_relaxed); tick != kSilent) seen_tick_ = tick;
}

void CallSampler::note_slow(Site& site, Ticks spent, Ticks ticks_per_millisecond) const {
  // A site's first calls are often slow, while the library warms up.
  if (site.short_samples < kSamplesForProof / 8) return;
  // A slow sample stands for others that went unseen, until those would have added up to a tick.
  const auto tick = static_cast<Ticks>(1000 * kTickSeconds) * ticks_per_millisecond;
  const Ticks stands_for =
      site.is_short && is_sample_due() && !has_ticked() ? std::min(kMeanGap * spent, spent + tick) : spent;
  // Interrupts take some percent of any call's time, so short delays may be a tenth of it, and stalls 4%.
  const Ticks penalty = spent < ticks_per_millisecond ? 10 : 25;
  // Credit for past time is capped, or after a long steady phase we would be slow to react to a change.
  const Ticks total = site.record->total, most_credit = 100 * ticks_per_millisecond;
  site.timed_until = std::max(site.timed_until, total - std::min(total, most_credit)) + penalty * stands_for;
  if (site.timed_until > total) site.is_short = false;
}

bool CallSampler::tick(double seconds, bool is_last) {
  // From here on, the clock readings that are saved cost twice as much as waking a thread for each tick.
  constexpr double kLeastCallsPerSecond = 200'000;
  const std::uint32_t samples = short_samples_.load(std::memory_order_relaxed);
  const std::uint32_t recent = samples - std::exchange(short_samples_at_tick_, samples);
  const bool was_ticking = tick_.load(std::memory_order_relaxed) != kSilent;
  // The observer also wakes for other work, and so short a time tells nothing about the rate.
  const bool pays = !is_last && (seconds < kTickSeconds / 4 ? was_ticking
                                                            : kMeanGap * static_cast<double>(recent) >
                                                                  kLeastCallsPerSecond * seconds);
  ticks_ = std::max(ticks_ + 1, kUnseen + 1);
  if (pays || was_ticking) tick_.store(pays ? ticks_ : kSilent, std::memory_order_relaxed);
  return pays;
}

}  // namespace taushim
