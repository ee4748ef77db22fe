#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>

namespace taushim {

/// A thread of ours inside the application. It takes no signal and is not measured.
class OwnThread {
 public:
  /// A thread that shares the application's descriptors can write to its standard error, but must open none.
  enum class Descriptors : std::uint8_t { own, shared };

  /// `work` must not throw. Throws if no thread can be started.
  explicit OwnThread(std::function<void()> work, const char* name = "taushim",
                     Descriptors descriptors = Descriptors::own);
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;

  /// Call this exactly once, before the destructor.
  void join() const;
  /// The number of our threads that have been started and not joined.
  static std::uint32_t count();
  static bool is_ours(pid_t kernel_id);
  /// glibc fills in a copy of the application's thread-local data for every new thread, which may be huge.
  static bool is_costly_to_start();

 private:
  static void* start(void* self);

  std::function<void()> work_;
  const char* name_;
  Descriptors descriptors_;
  pthread_t thread_{};
  pid_t kernel_id_ = 0;
  /// True until the thread has released its large copy of the application's thread-local data.
  std::atomic<bool> has_large_copy_ = false;
};

}  // namespace taushim
