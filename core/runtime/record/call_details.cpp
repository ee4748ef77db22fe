// What a thread records of only some calls: how long they took, and through which callers they came.
#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/record/path_recorder.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

void ThreadRecorder::look_closer(Site& site, Ticks spent) noexcept {
  // From here on, following the stack adds under 1% to a call.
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

// A regular gap could fall in step with the application's loop.
Ticks ThreadRecorder::around(Ticks mean) {
  random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
  return mean / 2 + ((random_ >> 48) * mean >> 16) + 1;
}

// Slow calls and a site's first ones are each traced. Of the others, one is picked whenever a gap's worth of
// their time has passed, and stands for that time. So a call's chance grows with its length, and paths get
// time without bias.
void ThreadRecorder::look_up_callers(Site& site, Ticks spent, bool is_slow) noexcept {
  constexpr std::uint32_t kFirstCalls = 16;
  const Ticks microsecond = recorder_.clock().ticks_per_millisecond() / 1000;
  const auto next_gap = [&] {
    return around(std::clamp(site.looked_at / 32, 10 * microsecond, 200 * microsecond));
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

  const ErrnoScope keep_errno;
  forget_addresses_if_unloaded();
  try {
    format::Path& path = paths().path_to(site.id, site.script_line ? nullptr : site.frames.front());
    format::Path::Tally& tally = weight == 0 ? path.exact : path.sampled;
    tally.ticks += weight == 0 ? spent : weight;
    // In sixteenths, since a call may be nearly as long as the gap.
    tally.calls += weight == 0 ? 1 : 16 * weight / std::max<Ticks>(spent, 1);
  } catch (const std::exception&) {
    // The call still counts at its site, and is shared out among the paths that are known.
  }
}

}  // namespace taushim
