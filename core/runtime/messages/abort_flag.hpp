#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "core/base/files.hpp"

namespace taushim {

/// Lets the ranks give up on our own messages. A rank for which one fails, or is too late, raises the flag,
/// which is a file in the run's folder, and ranks that have waited long for a message look for it. Each then
/// works alone.
class AbortFlag {
 public:
  /// Without a file, the flag stays within this process.
  void keep_in(Path file) { file_ = std::move(file); }

  /// From now on a wait that outlasts `limit` raises the flag. Zero for no limit.
  void limit_waits(std::chrono::nanoseconds limit) { limit_ns_ = static_cast<std::uint64_t>(limit.count()); }

  /// Says why, once.
  void raise(int mpi_error) noexcept;
  /// As far as this process has learnt.
  [[nodiscard]] bool is_raised() const { return is_raised_; }
  /// For a loop that has waited since `since_ns` on the monotonic clock. It looks at the file after a second,
  /// and then less and less often.
  bool is_raised_while_waiting(std::uint64_t since_ns) noexcept;

 private:
  template <class Cause>
  void raise_because(Cause cause) noexcept;

  Path file_;
  std::atomic<bool> is_raised_ = false;
  std::atomic<std::uint64_t> last_look_ns_ = 0;
  std::atomic<std::uint64_t> limit_ns_ = 0;
};

}  // namespace taushim
