#pragma once

#include <atomic>
#include <cstdint>

#include "core/base/clock.hpp"

namespace taushim {

/// Counts the application's calls of `dlclose`, after which another library may take the same addresses.
class Unloads {
 public:
  /// On the monotonic clock; zero for none.
  struct Times {
    std::uint64_t first_ns = 0;
    std::uint64_t last_ns = 0;
  };

  void add() noexcept {
    std::uint64_t none = 0;
    first_ns_.compare_exchange_strong(none, last_ns_ = monotonic_nanoseconds());
    ++count_;
  }
  [[nodiscard]] std::uint32_t count() const { return count_; }
  /// When libraries were unloaded since the last call of this.
  Times take_times() { return {first_ns_.exchange(0), last_ns_}; }

 private:
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<std::uint64_t> first_ns_ = 0;
  std::atomic<std::uint64_t> last_ns_ = 0;
};

}  // namespace taushim
