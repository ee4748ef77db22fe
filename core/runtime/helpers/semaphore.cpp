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

bool Semaphore::wait_until(std::chrono::steady_clock::time_point deadline) noexcept {
  const std::int64_t nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec instant{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  for (;;) {
    for (std::uint32_t count = count_; count != 0;) {
      if (count_.compare_exchange_weak(count, count - 1)) return true;
    }
    // Of the kernel's waits, this one takes an instant on the monotonic clock.
    if (syscall(SYS_futex, &count_, FUTEX_WAIT_BITSET_PRIVATE, 0, &instant, nullptr,
                FUTEX_BITSET_MATCH_ANY) != 0 &&
        errno != EAGAIN && errno != EINTR)
      return false;
  }
}

}  // namespace taushim
