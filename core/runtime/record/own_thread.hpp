#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>

namespace taushim {

/// A thread of ours inside the application. It takes no signal, has descriptors of its own, and is not
/// measured.
class OwnThread {
 public:
  /// `work` must not throw. Throws if no thread can be started.
  explicit OwnThread(std::function<void()> work, const char* name = "taushim");
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;

  /// Once, before this is destroyed.
  void join() const;
  /// Those that have been started and not joined.
  static std::uint32_t count();

 private:
  std::function<void()> work_;
  const char* name_;
  pthread_t thread_{};
  pid_t kernel_id_ = 0;
};

}  // namespace taushim
