#pragma once

#include <array>
#include <cstdint>

namespace taushim {

/// Tells whether the kernel's timer has ticked, which it does every 1 to 10 ms, for the cost of two loads.
class CoarseClock {
 public:
  /// A clock that never ticks.
  CoarseClock() = default;
  /// `words` points to a count of seconds, followed by one of nanoseconds.
  explicit CoarseClock(const volatile std::uint64_t* words) : words_(words), runs_(true) {}

  /// Reads CLOCK_MONOTONIC_COARSE directly from the vDSO data page, since calling libc would cost half as
  /// much as a precise reading. If the value is not found there, the clock never ticks.
  static CoarseClock of_kernel() noexcept;

  [[nodiscard]] bool runs() const { return runs_; }
  /// Only for comparing with another reading.
  [[nodiscard]] std::uint64_t read() const { return words_[0] + words_[1]; }

 private:
  static constexpr std::array<std::uint64_t, 2> kStill{};

  const volatile std::uint64_t* words_ = kStill.data();
  bool runs_ = false;
};

}  // namespace taushim
