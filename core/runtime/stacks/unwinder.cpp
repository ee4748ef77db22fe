#include "core/runtime/stacks/unwinder.hpp"

#include "core/base/guest.hpp"

namespace taushim {

[[gnu::noinline, gnu::no_sanitize_address]] Registers registers_of_caller() {
  // Asking for the frame's address makes this function save its caller's frame pointer there.
  return {reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),
          reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
          *static_cast<const std::uintptr_t*>(__builtin_frame_address(0))};
}

const StepRule& Unwinder::add_rule(std::uintptr_t return_address) {
  constexpr std::size_t kMostRules = 16384;
  const GuestScope guest;
  if (rules_.size() == kMostRules) forget_rules();
  return rules_.emplace(return_address, find_step_rule(return_address - 1)).first->second;
}

std::size_t Unwinder::stack_from(const void* caller, std::span<const void*> frames) noexcept {
  std::size_t inner = 0, depth = 0;
  frames[0] = caller;
  try {
    walk_own_stack([&](const void* address) {
      if (depth == 0 && address != caller) return ++inner <= kMostInnerFrames;
      frames[depth++] = address;
      return depth < frames.size();
    });
  } catch (const std::exception&) {
    // Without memory for a rule, the stack ends there, though only this time.
    trail_.clear();
  }
  return std::max<std::size_t>(depth, 1);
}

}  // namespace taushim
