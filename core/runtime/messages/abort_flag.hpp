#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "core/base/files.hpp"

namespace taushim {

/// Lets the ranks give up on our own messages. A rank raises the flag if a message fails or times out. The
/// flag is a file in the run's folder, which ranks look for when they have waited long. Each rank then works
/// alone.
class AbortFlag {
 public:
  /// Without a file, the flag stays within this process.
  void keep_in(Path file) { file_ = std::move(file); }

  /// From now on a wait that outlasts `limit` raises the flag. Zero for no limit.
  void limit_waits(std::chrono::nanoseconds limit) { limit_ns_ = static_cast<std::uint64_t>(limit.count()); }

  /// Raises the flag because of an MPI error. Only the first rank to raise it prints the cause.
  void raise(int mpi_error) noexcept;
  /// Whether this process already knows that the flag is raised. This does not look for the file.
  [[nodiscard]] bool is_raised() const { return is_raised_; }
  /// Call this in a loop that has waited since `since_ns` on the monotonic clock. It looks for the file after
  /// a second, and then less and less often.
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
