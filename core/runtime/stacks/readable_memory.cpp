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

void KnownPages::add(std::uintptr_t page) {
  if (count_ == kMost) {
    slots_.fill(0);
    count_ = 0;
  }
  slots_[slot_of(page)] = page;
  ++count_;
}

OwnMemory::OwnMemory() {
  try {
    file_.emplace("/proc/thread-self/mem", O_RDONLY);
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
  const std::uintptr_t start = address / kBlockBytes * kBlockBytes;
  if (!file_ || address + size > start + kBlockBytes) return false;
  Block& block = blocks_[address / kBlockBytes % blocks_.size()];
  if (block.start != start) {
    const bool is_read =
        pread(file_->descriptor(), block.bytes.data(), kBlockBytes, static_cast<off_t>(start)) == kBlockBytes;
    block.start = is_read ? start : kNoBlock;
    if (!is_read) return false;
  }
  std::memcpy(value, &block.bytes[address - start], size);
  return true;
}

void OwnMemory::forget() const {
  for (Block& block : blocks_) block.start = kNoBlock;
}

}  // namespace taushim
