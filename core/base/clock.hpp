#pragma once

#include <algorithm>
#include <cstdint>

namespace taushim {

using Ticks = std::uint64_t;

enum class ClockSource : std::uint8_t { cycle_counter, monotonic };

/// The processor's counter. Meaningful only where `best_clock_source()` picks it.
inline Ticks read_cycle_counter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  Ticks ticks;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

std::uint64_t monotonic_nanoseconds();
std::uint64_t thread_cpu_nanoseconds();
std::int64_t epoch_nanoseconds();

inline Ticks read_clock(ClockSource source) {
  return source == ClockSource::cycle_counter ? read_cycle_counter() : monotonic_nanoseconds();
}

/// The cycle counter where the kernel trusts it, else the monotonic clock. The kernel checks what we cannot:
/// that the counter keeps its rate, and agrees between cores.
ClockSource best_clock_source();
/// Returns false if the kernel cannot be asked.
bool has_kernel_rejected_counter();

/// One instant on both clocks. Two pairs give the tick rate, so no calibration pause is needed.
struct ClockPair {
  Ticks ticks = 0;
  std::uint64_t monotonic_ns = 0;
};

ClockPair read_clock_pair(ClockSource source);

/// What to add to the monotonic clock to get nanoseconds since the Unix epoch.
std::int64_t read_epoch_offset();

/// What to add to a process's time since the epoch to get rank 0's, as measured at one instant.
struct ClockOffset {
  /// Zero if it was not measured.
  Ticks at = 0;
  std::int64_t nanoseconds = 0;
};

/// Turns one process's ticks into time.
class Timebase {
 public:
  Timebase() = default;
  Timebase(ClockPair first, ClockPair last, std::int64_t epoch_offset_ns);

  /// Shifts times onto rank 0's clock. One measured offset corrects the offset; two also correct the drift.
  void align(ClockOffset early, ClockOffset late);

  [[nodiscard]] double seconds(Ticks duration) const {
    return static_cast<double>(duration) * ns_per_tick_ / 1e9;
  }
  /// Never decreases as `instant` grows.
  [[nodiscard]] std::uint64_t epoch_ns(Ticks instant) const {
    constexpr Ticks kLatest = Ticks{1} << 62;  // Keeps the conversions defined for ticks from a damaged file.
    const auto ticks = static_cast<std::int64_t>(std::min(std::max(instant, origin_) - origin_, kLatest));
    const double elapsed = std::min(static_cast<double>(ticks) * ns_per_tick_ * (1 + drift_), 0x1p62);
    return origin_epoch_ns_ + static_cast<std::uint64_t>(static_cast<std::int64_t>(elapsed));
  }
  [[nodiscard]] std::uint64_t epoch_microseconds(Ticks instant) const { return epoch_ns(instant) / 1000; }

 private:
  Ticks origin_ = 0;
  std::uint64_t origin_epoch_ns_ = 0;
  double ns_per_tick_ = 1;
  /// The fraction by which rank 0's clock runs faster than this one.
  double drift_ = 0;
};

}  // namespace taushim
