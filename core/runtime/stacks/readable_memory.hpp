#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "core/base/files.hpp"

namespace taushim {

/// The smallest page on any of our processors.
constexpr std::uintptr_t kSmallPage = 4096;

/// Asks the kernel. Safe in a signal handler, but changes errno.
bool is_page_readable(std::uintptr_t address) noexcept;

/// Reads this process's memory through /proc, which is safe while other threads change or unmap it.
class OwnMemory {
 public:
  OwnMemory();
  /// As many of the bytes as can be read.
  [[nodiscard]] std::string copy(std::uintptr_t address, std::size_t size) const;
  /// Reads an aligned value. Its neighbours are kept for later calls, until `forget`.
  [[nodiscard]] bool read(std::uintptr_t address, void* value, std::size_t size) const;
  void forget() const;

 private:
  static constexpr std::ptrdiff_t kBlockBytes = 512;
  static constexpr std::uintptr_t kNoBlock = 1;
  struct Block {
    std::uintptr_t start = kNoBlock;
    std::array<char, kBlockBytes> bytes{};
  };

  mutable std::array<Block, 13> blocks_;
  /// Empty if the kernel refuses to open the file.
  std::optional<File> file_;
};

/// The numbers of pages that were found readable. Pages that share a slot must not evict each other: where
/// they lie is chance, and a rank that asked the kernel at each read would seem slower than the others.
class KnownPages {
 public:
  static constexpr std::size_t kMost = 128;

  /// Page 0 is never known.
  [[nodiscard]] bool has(std::uintptr_t page) const { return slots_[slot_of(page)] != 0; }
  /// If it is full, it first forgets the others, so that it soon holds just those in use.
  void add(std::uintptr_t page);

 private:
  /// The slot that has the page, or else the empty one where it belongs.
  [[nodiscard]] std::size_t slot_of(std::uintptr_t page) const {
    std::size_t slot = page * 0x9E3779B97F4A7C15ULL >> 56;
    while (slots_[slot] != page && slots_[slot] != 0) slot = (slot + 1) % slots_.size();
    return slot;
  }

  /// One for each value of the hash's top byte, and never more than half of them used.
  std::array<std::uintptr_t, 256> slots_{};
  std::size_t count_ = 0;
};

/// Reads the calling thread's stack or an interpreter's objects. A bad address, as from a faulty unwind
/// table, returns nothing instead of crashing.
class ReadableMemory {
 public:
  ReadableMemory() = default;
  /// Reads through the kernel, as is needed for another thread's objects.
  explicit ReadableMemory(const OwnMemory& memory) : through_kernel_(&memory) {}

  template <class Value = std::uintptr_t>
  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::optional<Value> read(std::uintptr_t address) {
    if (address % sizeof(Value) != 0 || address < kSmallPage) return std::nullopt;
    if (through_kernel_ != nullptr) {
      Value value{};
      return through_kernel_->read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }
    if (const std::uintptr_t page = address / kSmallPage; !pages_.has(page)) [[unlikely]] {
      if (!is_page_readable(address)) return std::nullopt;
      pages_.add(page);
    }
    // A copy, so that the load happens here and not in a function that sanitizers check.
    const Value value = *reinterpret_cast<const volatile Value*>(address);  // NOLINT(*-no-int-to-ptr)
    return value;
  }

 private:
  const OwnMemory* through_kernel_ = nullptr;
  KnownPages pages_;
};

}  // namespace taushim
