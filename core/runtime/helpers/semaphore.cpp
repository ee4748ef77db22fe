#include "core/runtime/helpers/semaphore.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace taushim {

void Semaphore::post() noexcept {
  ++count_;
  syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, 1);
}

// The timeout is relative, since a library such as libfaketime may shift the process's clocks.
bool Semaphore::wait_until(std::chrono::steady_clock::time_point deadline) noexcept {
  for (;;) {
    for (std::uint32_t count = count_; count != 0;) {
      if (count_.compare_exchange_weak(count, count - 1)) return true;
    }
    const std::int64_t left = std::chrono::nanoseconds(deadline - std::chrono::steady_clock::now()).count();
    const timespec length{left / 1'000'000'000, left % 1'000'000'000};
    if (left <= 0 || (syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, 0, &length) != 0 && errno != EAGAIN &&
                      errno != EINTR))
      return false;
  }
}

}  // namespace taushim
