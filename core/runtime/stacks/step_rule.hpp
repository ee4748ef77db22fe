#pragma once

#include <array>
#include <cstdint>

namespace taushim {

/// How to get from the registers at one instruction to those of its caller.
struct StepRule {
  /// The result of `loads[i]` is source `first_load + i`.
  enum Source : std::uint8_t { stack_pointer, frame_pointer, link_register, first_load, unknown = 15 };

  /// The value of a source, plus a constant.
  struct Term {
    std::int32_t offset : 28 = 0;
    std::uint32_t source : 4 = unknown;
  };

  static constexpr std::size_t kMostLoads = 4;

  /// The addresses of the words to read, in order.
  std::array<Term, kMostLoads> loads;
  Term ip;
  Term sp;
  Term fp;
  std::uint8_t load_count = 0;
  /// Whether the function has no caller, like a thread's start routine.
  bool is_outermost = false;

  [[nodiscard]] bool needs_frame_pointer() const { return sp.source == frame_pointer; }
  /// Only the kernel's frame for a signal keeps the earlier stack pointer at a fixed place on the stack.
  [[nodiscard]] bool returns_from_signal() const {
    return sp.source >= first_load && sp.source < first_load + load_count &&
           loads[sp.source - first_load].source == stack_pointer;
  }
};

/// Throws, with the cause, if libunwind cannot be used. Only the first call that succeeds does anything.
void load_libunwind();

/// From the unwind table of the loaded file that holds `address`. The terms are unknown where there is none.
StepRule find_step_rule(std::uintptr_t address);
/// The first address of the function that holds `address`, from the same table. Zero if it has none.
std::uintptr_t find_function_start(std::uintptr_t address);

}  // namespace taushim
