#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace taushim {

/// A thread of ours inside the application, which does chores when they are due. It takes no signal and never
/// calls MPI.
class HelperThread {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Chore {
    Seconds first_after;
    /// Returns how long until the next time. If it throws, that is `first_after`.
    std::function<Seconds()> perform;
  };

  /// Throws if no thread can be started.
  explicit HelperThread(std::vector<Chore> chores);
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  /// Waits for a chore that is under way.
  ~HelperThread();

 private:
  void work() noexcept;

  std::vector<Chore> chores_;
  std::vector<std::chrono::steady_clock::time_point> due_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace taushim
