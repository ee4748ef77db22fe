#pragma once

#include <array>
#include <cstdint>

namespace taushim {

/// Tells whether the kernel's timer has ticked, which it does every 1 to 10 ms, for the cost of two loads.
class CoarseClock {
 public:
  /// One that stands still.
  CoarseClock() = default;
  /// Over a count of seconds and the nanoseconds that follow it.
  explicit CoarseClock(const volatile std::uint64_t* words) : words_(words), runs_(true) {}

  /// CLOCK_MONOTONIC_COARSE where the kernel shows it to every process. Asking libc would cost half of what a
  /// precise reading does. It stands still if it is not found there.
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
