#include "core/runtime/observe/vitals.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace taushim {

Vitals::Vitals(Recorder& recorder) : recorder_(recorder), record_(recorder.block().add(format::Vitals{})) {}

format::Vitals::Memory Vitals::Rise::add(double bytes, double now) {
  constexpr double kShortestSeconds = 0.05, kHalfWindowSeconds = 0.5;
  const Reading reading{bytes, now};
  if (!last_) earlier_ = {reading, reading};
  const auto rate_since = [&](const Reading& from) {
    return (bytes - from.bytes) / std::max(now - from.time, kShortestSeconds);
  };
  const double rate = std::max({0.0, rate_since(last_.value_or(reading)), rate_since(earlier_[0])});
  last_ = reading;
  if (now - earlier_[1].time >= kHalfWindowSeconds) earlier_ = {earlier_[1], reading};
  return {bytes, rate};
}

void Vitals::update(const kernel::ThreadState& main, double now, double pause) {
  if (!std::exchange(has_found_group_, true)) {
    group_ = MemoryGroup::of_this_process();
    if (group_) oom_kills_before_ = group_->oom_kills();
  }
  if (record_ == nullptr) return;
  record_->resident = resident_.add(main.resident_bytes, now);
  record_->address_space = address_space_.add(main.address_space_bytes, now);
  record_->pause_ms = static_cast<std::uint32_t>(pause * 1e3);
  // The ranks that survive a victim see the kill, if the launcher lets them live for another poll.
  if (group_) record_->oom_kills = std::max(group_->oom_kills(), oom_kills_before_) - oom_kills_before_;
  record_->seen = recorder_.clock().now();
}

void Vitals::publish_limits() {
  Annotations& annotations = recorder_.annotations();
  annotations.set_metric(metrics::kMemoryLimitBytes, group_ ? group_->limit_bytes : memory_of_host());
  rlimit limit{};
  if (record_ == nullptr || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const auto bytes = static_cast<double>(limit.rlim_cur);
  annotations.set_metric(metrics::kAddressSpaceLimitBytes, bytes);
  annotations.set_metric(metrics::kAddressSpaceLeftBytes,
                         std::max(0.0, bytes - record_->address_space.bytes));
}

bool Vitals::note_departure(format::Departure how, int code) noexcept {
  // A process that has lived on for this long has survived its earlier signal.
  constexpr Ticks kSurvivedMilliseconds = 10'000;
  if (record_ == nullptr) return false;
  const Ticks now = recorder_.clock().now();
  if (record_->departed != 0 &&
      now < record_->departed + kSurvivedMilliseconds * recorder_.clock().ticks_per_millisecond())
    return false;
  record_->code = code;
  record_->departure = how;
  record_->departed = now;
  return true;
}

}  // namespace taushim
