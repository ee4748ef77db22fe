#include "core/runtime/record/readable_memory.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace taushim {

// This futex operation compares the word and then wakes nobody. No sandbox forbids it.
bool is_page_readable(std::uintptr_t address) noexcept {
  const std::uintptr_t word = address & ~std::uintptr_t{3};
  return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) == 0 || errno == EAGAIN;
}

}  // namespace taushim
