#include "core/runtime/record/unwinder.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "core/format/settings/settings.hpp"

namespace taushim {

Unwinder::Unwinder() {
  void* const library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* const function = library == nullptr ? nullptr : dlsym(library, "unw_backtrace");
  if (function == nullptr) {
    const char* const cause = dlerror();
    throw std::runtime_error(std::string("cannot load libunwind: ") +
                             (cause != nullptr ? cause : "out of memory"));
  }
  backtrace_ = reinterpret_cast<int (*)(void**, int)>(function);
}

std::size_t Unwinder::stack_from(const void* caller, std::span<const void*> frames,
                                 std::size_t& inner_frames) const {
  std::array<void*, kMaxStackDepth + kMostInnerFrames> stack;  // NOLINT(*-member-init): filled below.
  frames[0] = caller;
  for (const std::size_t allowance : {inner_frames, kMostInnerFrames}) {
    const int found = backtrace_(stack.data(), static_cast<int>(frames.size() + allowance));
    void** const end = stack.data() + std::max(found, 0);
    void** const first = std::find(stack.data(), end, caller);
    if (first == end && allowance == kMostInnerFrames) break;
    if (first == end || first > stack.data() + allowance) continue;
    inner_frames = static_cast<std::size_t>(first - stack.data());
    const std::size_t depth = std::min(frames.size(), static_cast<std::size_t>(end - first));
    std::copy_n(first, depth, frames.begin());
    return depth;
  }
  return 1;
}

}  // namespace taushim
