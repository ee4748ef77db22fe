#include "core/base/clock.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <ctime>
#include <limits>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kCounterSource = "tsc";

bool counter_has_constant_rate() {
  constexpr unsigned kPowerLeaf = 0x80000007;
  constexpr unsigned kInvariantBit = 1U << 8;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(kPowerLeaf, &eax, &ebx, &ecx, &edx) != 0 && (edx & kInvariantBit) != 0;
}
#elif defined(__aarch64__)
constexpr std::string_view kCounterSource = "arch_sys_counter";
bool counter_has_constant_rate() { return true; }
#else
constexpr std::string_view kCounterSource = "none that we can read";
bool counter_has_constant_rate() { return false; }
#endif

// Returns nothing if /sys cannot be read.
std::optional<bool> kernel_trusts_counter() {
  const Path folder = "/sys/devices/system/clocksource/clocksource0";
  const auto chosen = try_read_file(folder / "current_clocksource");
  if (!chosen) return std::nullopt;
  const std::string_view current = trim(*chosen);
  if (current == kCounterSource) return true;
  // A virtual machine prefers its hypervisor's clock, which is derived from the counter. Had the kernel
  // rejected the counter, it would not list it as available.
  const bool is_from_hypervisor = current == "kvm-clock" || current.starts_with("hyperv_clocksource_tsc");
  if (!is_from_hypervisor || !counter_has_constant_rate()) return false;
  const auto available = try_read_file(folder / "available_clocksource");
  if (!available) return std::nullopt;
  return std::ranges::count(split(trim(*available), ' '), kCounterSource) != 0;
}

std::int64_t nanoseconds_of(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

struct Bracket {
  std::uint64_t outer;
  std::uint64_t inner;
};

// Reads `inner` between two reads of `outer` and keeps the tightest try: an interrupt spoils any one.
template <class Outer, class Inner>
Bracket read_together(Outer outer, Inner inner) {
  Bracket best{};
  std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::uint64_t before = outer();
    const auto middle = static_cast<std::uint64_t>(inner());
    const std::uint64_t width = outer() - before;
    if (width <= narrowest) {
      narrowest = width;
      best = {before + width / 2, middle};
    }
  }
  return best;
}

}  // namespace

std::uint64_t monotonic_nanoseconds() { return static_cast<std::uint64_t>(nanoseconds_of(CLOCK_MONOTONIC)); }

std::uint64_t thread_cpu_nanoseconds() {
  return static_cast<std::uint64_t>(nanoseconds_of(CLOCK_THREAD_CPUTIME_ID));
}

std::int64_t epoch_nanoseconds() { return nanoseconds_of(CLOCK_REALTIME); }

ClockSource best_clock_source() {
  return kernel_trusts_counter().value_or(counter_has_constant_rate()) ? ClockSource::cycle_counter
                                                                       : ClockSource::monotonic;
}

bool has_kernel_rejected_counter() { return !kernel_trusts_counter().value_or(true); }

ClockPair read_clock_pair(ClockSource source) {
  if (source == ClockSource::monotonic) {
    const std::uint64_t now = monotonic_nanoseconds();
    return {now, now};
  }
  const Bracket both = read_together(read_cycle_counter, monotonic_nanoseconds);
  return {both.outer, both.inner};
}

std::int64_t read_epoch_offset() {
  const Bracket both = read_together(monotonic_nanoseconds, epoch_nanoseconds);
  return static_cast<std::int64_t>(both.inner - both.outer);
}

Timebase::Timebase(ClockPair first, ClockPair last, std::int64_t epoch_offset_ns)
    : origin_(first.ticks),
      origin_epoch_ns_(first.monotonic_ns + static_cast<std::uint64_t>(epoch_offset_ns)) {
  if (last.ticks > first.ticks && last.monotonic_ns > first.monotonic_ns) {
    ns_per_tick_ = static_cast<double>(last.monotonic_ns - first.monotonic_ns) /
                   static_cast<double>(last.ticks - first.ticks);
  }
}

void Timebase::align(ClockOffset early, ClockOffset late) {
  if (early.at == 0) early = late;
  if (early.at == 0) return;
  if (late.at > early.at) {
    const double gained = static_cast<double>(late.nanoseconds) - static_cast<double>(early.nanoseconds);
    drift_ = std::clamp(gained / (seconds(late.at - early.at) * 1e9), -0.5, 0.5);
  }
  const double drifted =
      std::clamp(drift_ * seconds(early.at - std::min(early.at, origin_)) * 1e9, -0x1p62, 0x1p62);
  origin_epoch_ns_ += static_cast<std::uint64_t>(early.nanoseconds) -
                      static_cast<std::uint64_t>(static_cast<std::int64_t>(drifted));
}

}  // namespace taushim
