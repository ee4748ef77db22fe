#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace taushim {

/// A semaphore that a signal handler may use, and whose deadline ignores changes of the wall clock. glibc has
/// such a wait only from 2.30 on.
class Semaphore {
 public:
  void post() noexcept;
  /// False if the deadline came first.
  bool wait_until(std::chrono::steady_clock::time_point deadline) noexcept;
  bool wait_for(std::chrono::milliseconds time) noexcept {
    return wait_until(std::chrono::steady_clock::now() + time);
  }

 private:
  std::atomic<std::uint32_t> count_ = 0;
};

}  // namespace taushim
