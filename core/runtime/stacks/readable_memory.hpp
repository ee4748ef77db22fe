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
    const std::uintptr_t page = address / kSmallPage;
    std::uintptr_t& known = pages_[page % pages_.size()];
    if (known != page && !is_page_readable(address)) return std::nullopt;
    known = page;
    // A copy, so that the load happens here and not in a function that sanitizers check.
    const Value value = *reinterpret_cast<const volatile Value*>(address);  // NOLINT(*-no-int-to-ptr)
    return value;
  }

 private:
  const OwnMemory* through_kernel_ = nullptr;
  std::array<std::uintptr_t, 61> pages_{};
};

}  // namespace taushim
