#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "core/base/clock.hpp"

namespace taushim {

/// Backoff for a rank that waits for others: it yields for 1 ms, which is usually enough, and then sleeps.
class Patience {
 public:
  void wait() const {
    const std::uint64_t waited = monotonic_nanoseconds() - since_;
    if (waited < 1'000'000) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min<std::uint64_t>(waited / 32, 500'000)));
  }

  [[nodiscard]] std::uint64_t since() const { return since_; }

 private:
  std::uint64_t since_ = monotonic_nanoseconds();
};

/// How long a rank waits for another at the start of a job.
constexpr std::chrono::milliseconds limit_at_start(int world_size) {
  return std::chrono::seconds(10) + std::chrono::milliseconds(world_size);
}

}  // namespace taushim
