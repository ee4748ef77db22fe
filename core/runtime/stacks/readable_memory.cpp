#include "core/runtime/stacks/readable_memory.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace taushim {

// This futex operation compares the word and then wakes nobody. No sandbox forbids it.
bool is_page_readable(std::uintptr_t address) noexcept {
  const std::uintptr_t word = address & ~std::uintptr_t{3};
  return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) == 0 || errno == EAGAIN;
}

OwnMemory::OwnMemory() {
  try {
    file_.emplace("/proc/self/mem", O_RDONLY);
  } catch (const std::system_error&) {
    // A process that has dropped its privileges may not open it.
  }
}

std::string OwnMemory::copy(std::uintptr_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t got = file_ ? pread(file_->descriptor(), bytes.data(), size, static_cast<off_t>(address)) : 0;
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

bool OwnMemory::read(std::uintptr_t address, void* value, std::size_t size) const {
  return file_ &&
         pread(file_->descriptor(), value, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

}  // namespace taushim
