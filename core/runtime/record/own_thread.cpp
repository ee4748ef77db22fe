#include "core/runtime/record/own_thread.hpp"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <system_error>

#include "core/base/guest.hpp"
#include "core/runtime/record/loaded_modules.hpp"

namespace taushim {
namespace {

constinit std::atomic<std::uint32_t> own_threads = 0;

}  // namespace

OwnThread::OwnThread(std::function<void()> work, const char* name) : work_(std::move(work)), name_(name) {
  // The default is `ulimit -s`, which jobs set to gigabytes. glibc takes thread-local storage out of the
  // stack.
  const std::size_t stack_bytes = (std::size_t{512} << 10) + thread_local_bytes();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);

  const SignalsBlocked inherited_by_thread;
  const auto start = [](void* self) -> void* {
    auto& thread = *static_cast<OwnThread*>(self);
    thread.kernel_id_ = kernel_thread_id();
    const ErrnoScope unmeasured;
    pthread_setname_np(pthread_self(), thread.name_);
    std::fesetenv(FE_DFL_ENV);
    use_private_descriptors();
    thread.work_();
    return nullptr;
  };
  const int error = pthread_create(&thread_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  ++own_threads;
}

void OwnThread::join() const {
  pthread_join(thread_, nullptr);
  // The kernel counts it for a moment longer, in which it would pass for another's thread.
  for (int tries = 0; sched_getscheduler(kernel_id_) != -1 && tries < 1000; ++tries) {
    const timespec pause{0, 50'000};
    nanosleep(&pause, nullptr);
  }
  --own_threads;
}

std::uint32_t OwnThread::count() { return own_threads; }

}  // namespace taushim
