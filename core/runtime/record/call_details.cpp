// What a thread records of only some calls: how long they took, what led up to them, and through which
// callers they came.
#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/changes.hpp"
#include "core/base/guest.hpp"
#include "core/runtime/record/path_recorder.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

namespace {

// Looking up callers takes a microsecond or more when the caches are cold. So once a site has had enough
// samples, the gaps between them grow with its time. Only a site whose path keeps changing needs many.
Ticks enough_looks(const Site& site) { return std::min<Ticks>(128 + 2 * Ticks{site.path_changes}, 4096); }

}  // namespace

void ThreadRecorder::look_closer(Site& site, Ticks spent) noexcept {
  // For a call of 0.1 ms or more, unwinding the stack adds under 1%.
  const bool is_slow = spent >= recorder_.clock().ticks_per_millisecond() / 10;
  if (spent >= site.brief) count_duration(site, spent, is_slow);
  if (is_slow) site.until_look += static_cast<std::int64_t>(spent);
  if (is_slow || site.until_look < 0) look_up_callers(site, spent, is_slow);
}

void ThreadRecorder::count_duration(Site& site, Ticks spent, bool is_slow) noexcept {
  const auto shift = static_cast<std::uint32_t>(std::countr_zero(site.brief));
  if (site.durations == nullptr) {
    const ErrnoScope keep_errno;
    site.durations = recorder_.block().add(format::Durations{.site = site.id, .shift = shift});
    if (site.durations == nullptr) return;
  }
  auto& calls = site.durations->calls;
  ++calls[std::min<std::size_t>(std::bit_width(spent >> shift), calls.size()) - 1];

  if (!is_slow || waiting_->site != site.id || waiting_->count == 0) return;
  const std::span targets(waiting_->targets.data(),
                          std::min<std::size_t>(waiting_->count, waiting_->targets.size()));
  const auto is_send = [](const format::WaitTarget& target) {
    return target.what == format::WaitTarget::What::send;
  };
  if (std::ranges::all_of(targets, is_send)) site.durations->for_sends += spent;
}

// A random gap around `mean`. A fixed gap could fall in step with the application's loop.
Ticks ThreadRecorder::around(Ticks mean) {
  random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
  return mean / 2 + ((random_ >> 48) * mean >> 16) + 1;
}

// The stack is unwound for every slow call, and for a site's first calls. Other calls are sampled: one is
// picked each time that their total time passes a random gap, and it is weighted by that gap. So a call's
// chance grows with its duration, and paths get time without bias.
void ThreadRecorder::look_up_callers(Site& site, Ticks spent, bool is_slow) noexcept {
  constexpr std::uint32_t kFirstCalls = 16;
  const Ticks microsecond = recorder_.clock().ticks_per_millisecond() / 1000;
  const auto next_gap = [&] {
    const Ticks longest =
        std::clamp(site.looked_at / enough_looks(site), 200 * microsecond, 2000 * microsecond);
    return around(std::clamp(site.looked_at / 32, 10 * microsecond, longest));
  };
  if (!recorder_.callers().records_paths() || site.frames.empty()) {
    site.until_look = static_cast<std::int64_t>(1000 * microsecond);
    return;
  }

  Ticks weight = 0;
  if (!is_slow && site.looks < kFirstCalls) {
    site.until_look = ++site.looks < kFirstCalls ? -1 : static_cast<std::int64_t>(next_gap());
  } else if (!is_slow) {
    for (Ticks gap = 0; site.until_look < 0; site.until_look += static_cast<std::int64_t>(gap))
      weight += gap = next_gap();
    site.looked_at += weight;
  }

  // Without a path the call still counts at its site, and is shared out among the paths that are known.
  format::Path* const path = path_to(site);
  if (path == nullptr) return;
  if (weight != 0 && note_change(site.sampled_callers, path->callers)) ++site.path_changes;
  format::Path::Tally& tally = weight == 0 ? path->exact : path->sampled;
  tally.ticks += weight == 0 ? spent : weight;
  // Sampled calls are counted in sixteenths, since a call may be nearly as long as the gap.
  tally.calls += weight == 0 ? 1 : 16 * weight / std::max<Ticks>(spent, 1);
}

// Stretches are sampled in the same way, once for each millisecond at first. A late rank's call is quick, so
// only this finds the callers that it came through. bench/instructions.py leaves this out of its counts by
// name.
[[gnu::noinline]] void ThreadRecorder::look_up_stretch(Site& site) noexcept {
  constexpr Ticks kLooksBeforeGapsGrow = 256;
  const Ticks millisecond = recorder_.clock().ticks_per_millisecond();
  const Ticks gap = std::clamp(site.next_stretch_look / kLooksBeforeGapsGrow, millisecond, 10 * millisecond);
  const Ticks gaps_skipped = (site.stretches->total - site.next_stretch_look) / gap;
  Ticks weight = gaps_skipped * gap;
  for (site.next_stretch_look += weight; site.next_stretch_look < site.stretches->total; weight += gap)
    site.next_stretch_look += around(gap);
  if (!recorder_.callers().records_paths() || site.frames.empty()) return;
  if (format::Path* const path = path_to(site)) path->sampled_stretches += weight;
}

format::Path* ThreadRecorder::path_to(Site& site) noexcept {
  const ErrnoScope keep_errno;
  forget_addresses_if_unloaded();
  return unless_it_throws(
             [&] { return &paths().path_to(site.id, site.script_line ? nullptr : site.frames.front()); })
      .value_or(nullptr);
}

void ThreadRecorder::keep_instance(const Site& site, std::uint64_t communicator,
                                   std::uint32_t number) noexcept {
  if (site.stretches == nullptr || communicator == 0 || !recorder_.is_recording()) return;
  const Ticks duration = site.record->left - std::min(site.record->left, last_wait_start_);
  instance_limit_ = recorder_.instances().offer({communicator, number, site.id, duration, last_stretch_});
}

}  // namespace taushim
