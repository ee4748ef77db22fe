#include "core/runtime/stacks/own_thread.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <system_error>
#include <thread>

#include "core/base/guest.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {
namespace {

constexpr std::size_t kOwnStackBytes = std::size_t{512} << 10;

constinit std::atomic<std::uint32_t> own_threads = 0;
constinit std::array<std::atomic<pid_t>, 16> own_kernel_ids{};

void replace_kernel_id(pid_t old_id, pid_t new_id) {
  for (std::atomic<pid_t>& id : own_kernel_ids) {
    if (pid_t expected = old_id; id.compare_exchange_strong(expected, new_id)) return;
  }
}

}  // namespace

OwnThread::OwnThread(std::function<void()> work, const char* name, Descriptors descriptors)
    : work_(std::move(work)), name_(name), descriptors_(descriptors) {
  // The default size is `ulimit -s`, which jobs set to gigabytes. glibc puts thread-local data on the stack.
  const std::size_t stack_bytes = kOwnStackBytes + thread_local_bytes();
  has_large_copy_ = stack_bytes > 2 * kOwnStackBytes;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);

  const SignalsBlocked inherited_by_thread;
  const int error = pthread_create(&thread_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  ++own_threads;
  // Wait for the thread to release its large thread-local data, so that no two copies exist at once.
  for (int tries = 0; has_large_copy_ && tries < 2000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void* OwnThread::start(void* self) {
  auto& thread = *static_cast<OwnThread*>(self);
  thread.kernel_id_ = kernel_thread_id();
  replace_kernel_id(0, thread.kernel_id_);
  const ErrnoScope unmeasured;
  pthread_setname_np(pthread_self(), thread.name_);
  std::fesetenv(FE_DFL_ENV);
  if (thread.descriptors_ == Descriptors::own) use_private_descriptors();
  if (thread.has_large_copy_) release_thread_local_zeros();
  thread.has_large_copy_ = false;
  thread.work_();
  return nullptr;
}

void OwnThread::join() const {
  pthread_join(thread_, nullptr);
  // The kernel lists the thread a moment longer, during which it would pass for the application's.
  for (int tries = 0; sched_getscheduler(kernel_id_) != -1 && tries < 1000; ++tries) {
    const timespec pause{0, 50'000};
    nanosleep(&pause, nullptr);
  }
  replace_kernel_id(kernel_id_, 0);
  --own_threads;
}

std::uint32_t OwnThread::count() { return own_threads; }

bool OwnThread::is_ours(pid_t kernel_id) {
  return std::find(own_kernel_ids.begin(), own_kernel_ids.end(), kernel_id) != own_kernel_ids.end();
}

bool OwnThread::is_costly_to_start() { return thread_local_bytes() > kOwnStackBytes; }

}  // namespace taushim
