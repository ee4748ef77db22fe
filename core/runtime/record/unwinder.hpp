#pragma once

#include <cstdint>
#include <span>

namespace taushim {

/// libunwind, loaded only on request and by itself, so that nothing binds to its `_Unwind_*` symbols.
class Unwinder {
 public:
  /// Throws if libunwind cannot be loaded.
  Unwinder();

  /// Fills `frames` with return addresses from `caller` outwards, and returns how many. Just `caller` if the
  /// stack cannot be followed to it. `inner_frames` remembers how many frames lay inside `caller` last time.
  std::size_t stack_from(const void* caller, std::span<const void*> frames, std::size_t& inner_frames) const;

  /// An address inside libunwind.
  [[nodiscard]] const void* code() const { return reinterpret_cast<const void*>(backtrace_); }

  /// Our own frames, and a language binding's, lie inside the caller's.
  static constexpr std::size_t kMostInnerFrames = 12;

 private:
  int (*backtrace_)(void**, int);
};

}  // namespace taushim
