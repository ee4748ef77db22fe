#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "core/runtime/helpers/semaphore.hpp"
#include "core/runtime/stacks/own_thread.hpp"

namespace taushim {

/// A thread of ours inside the application, which does chores when they are due. It never calls MPI.
class HelperThread {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Chore {
    Seconds first_after;
    /// Returns the delay until the chore is due again.
    std::function<Seconds()> perform;
    /// The delay to use if `perform` throws.
    Seconds after_failure = first_after;
    /// Whether to let the program's threads run first after the process was suspended, so they do not look
    /// stuck.
    bool waits_after_suspension = true;
  };

  /// Throws if no thread can be started.
  explicit HelperThread(std::vector<Chore> chores, const char* name = "taushim",
                        OwnThread::Descriptors descriptors = OwnThread::Descriptors::own);
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  /// Waits for a chore that is under way.
  ~HelperThread();

  /// Runs the first chore now, and returns whether it finished within `patience`. Safe in a signal handler.
  bool hurry(std::chrono::milliseconds patience) noexcept;

 private:
  using Instant = std::chrono::steady_clock::time_point;

  void work() noexcept;
  void perform(std::size_t chore) noexcept;

  std::vector<Chore> chores_;
  std::vector<Instant> due_;
  // Semaphores, since a signal handler may use neither a mutex nor a condition variable.
  Semaphore wake_;
  Semaphore done_;
  std::atomic<std::uint64_t> hurries_asked_ = 0;
  std::atomic<std::uint64_t> hurries_done_ = 0;
  std::atomic<bool> stopping_ = false;
  std::optional<OwnThread> thread_;
};

}  // namespace taushim
