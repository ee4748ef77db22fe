#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

namespace taushim {

/// The smallest page on any of our processors.
constexpr std::uintptr_t kSmallPage = 4096;

/// Asks the kernel. Safe in a signal handler, but changes errno.
bool is_page_readable(std::uintptr_t address) noexcept;

/// Reads the calling thread's stack or an interpreter's objects. A wrong address, as from a faulty unwind
/// table, gives nothing in place of a crash.
class ReadableMemory {
 public:
  template <class Value = std::uintptr_t>
  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::optional<Value> read(std::uintptr_t address) {
    if (address % sizeof(Value) != 0 || address < kSmallPage) return std::nullopt;
    const std::uintptr_t page = address / kSmallPage;
    std::uintptr_t& known = pages_[page % pages_.size()];
    if (known != page && !is_page_readable(address)) return std::nullopt;
    known = page;
    return *reinterpret_cast<const volatile Value*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  std::array<std::uintptr_t, 61> pages_{};
};

}  // namespace taushim
