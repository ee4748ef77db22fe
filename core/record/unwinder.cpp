#include "core/record/unwinder.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "core/settings/settings.hpp"

namespace taushim {

Unwinder::Unwinder() {
  void* const library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* const function = library == nullptr ? nullptr : dlsym(library, "unw_backtrace");
  if (function == nullptr) throw std::runtime_error(std::string("cannot load libunwind: ") + dlerror());
  backtrace_ = reinterpret_cast<int (*)(void**, int)>(function);
}

std::size_t Unwinder::stack_from(const void* caller, std::span<const void*> frames) const {
  // Our own frames, and a language binding's, lie inside the caller's.
  constexpr std::size_t kInnerFrames = 12;
  std::array<void*, kMaxStackDepth + kInnerFrames> stack;  // NOLINT(*-member-init): filled below.
  const int found = backtrace_(stack.data(), static_cast<int>(frames.size() + kInnerFrames));
  void** const end = stack.data() + std::max(found, 0);
  void** const first = std::find(stack.data(), end, caller);
  frames[0] = caller;
  if (first == end) return 1;
  const std::size_t depth = std::min(frames.size(), static_cast<std::size_t>(end - first));
  std::copy_n(first, depth, frames.begin());
  return depth;
}

}  // namespace taushim
