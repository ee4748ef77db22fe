#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>

#include "core/runtime/stacks/readable_memory.hpp"
#include "core/runtime/stacks/stack_trail.hpp"
#include "core/runtime/stacks/step_rule.hpp"

namespace taushim {

struct Registers {
  /// Treated as a return address, so it points just past the instruction that is meant.
  std::uintptr_t ip = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;
  std::uintptr_t link = 0;
};

/// The calling function's registers, as they will be when this returns.
Registers registers_of_caller();

/// Unwinds stacks for one thread, and caches the step rules. `load_libunwind` must have succeeded.
class Unwinder {
 public:
  /// The most frames, ours or a language binding's, between the unwinder and an MPI call's caller.
  static constexpr std::size_t kMostInnerFrames = 16;

  /// Calls `visit` with each return address, innermost first, while it returns true. `read` gives a word of
  /// the stack, or nothing. Returns whether the outermost frame was reached.
  template <class Read, class Visit>
  bool walk(Registers at, Read read, Visit visit) {
    return walk(at, read, visit, [](const Registers& /*at*/) -> std::uintptr_t { return 0; });
  }

  /// For a walk that begins without the frame pointer. `find_frame` gives it once a function needs it.
  template <class Read, class Visit, class FindFrame>
  bool walk(Registers at, Read read, Visit visit, FindFrame find_frame) {
    while (visit(reinterpret_cast<const void*>(at.ip))) {  // NOLINT(performance-no-int-to-ptr)
      const StepRule& rule = rule_for(at.ip);
      if (at.fp == 0 && rule.needs_frame_pointer()) at.fp = find_frame(at);
      if (!step(rule, at, read)) return rule.is_outermost;
    }
    return false;
  }

  /// If the stack is that of a signal handler, the registers of the code that the signal interrupted.
  template <class Read>
  std::optional<Registers> interrupted_by_signal(Registers at, Read read) {
    constexpr int kMostHandlerFrames = 32;
    for (int depth = 0; depth < kMostHandlerFrames; ++depth) {
      const StepRule& rule = rule_for(at.ip);
      if (!step(rule, at, read)) break;
      // The kernel saves the address of the instruction itself, and not one past it.
      if (rule.returns_from_signal()) return Registers{at.ip + 1, at.sp, at.fp};
    }
    return std::nullopt;
  }

  /// Like `walk`, from the calling function. It also leaves a `trail`.
  template <class Visit>
  [[gnu::always_inline]] bool walk_own_stack(Visit visit) {
    trail_.clear();
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    for (Registers at = registers_of_caller(); visit(reinterpret_cast<const void*>(at.ip));) {
      const StepRule& rule = rule_for(at.ip);
      trail_.note_step(rule);
      const auto read = [&](std::uintptr_t address) {
        const std::optional<std::uintptr_t> word = own_stack_.read(address);
        trail_.note_load(rule, address, word);
        return word;
      };
      if (!step(rule, at, read)) return rule.is_outermost;
    }
    return false;
  }
  [[nodiscard]] const StackTrail& trail() const { return trail_; }

  /// Fills `frames` with return addresses from `caller` outwards, and returns how many. Just `caller` if the
  /// stack cannot be followed to it.
  std::size_t stack_from(const void* caller, std::span<const void*> frames) noexcept;

  /// Call this after a file has been unloaded, since another may take its addresses.
  void forget_rules() { rules_.clear(); }

 private:
  const StepRule& rule_for(std::uintptr_t return_address) {
    const auto known = rules_.find(return_address);
    return known != rules_.end() ? known->second : add_rule(return_address);
  }
  const StepRule& add_rule(std::uintptr_t return_address);

  template <class Read>
  static bool step(const StepRule& rule, Registers& at, Read read) {
    // Zero stands for unknown.
    std::array<std::uintptr_t, StepRule::first_load + StepRule::kMostLoads> values{at.sp, at.fp, at.link};
    const auto value_of = [&](StepRule::Term term) -> std::uintptr_t {
      const std::uintptr_t base = term.source < values.size() ? values[term.source] : 0;
      return base == 0 ? 0 : base + static_cast<std::uintptr_t>(std::intptr_t{term.offset});
    };
    for (std::size_t i = 0; i < rule.load_count; ++i)
      values[StepRule::first_load + i] = read(value_of(rule.loads[i])).value_or(0);
    // In an epilogue the saved frame pointer may lie below sp, unreadable. The register already holds it.
    const std::uintptr_t saved_fp = value_of(rule.fp);
    at = {value_of(rule.ip) & kAddressBits, value_of(rule.sp), saved_fp != 0 ? saved_fp : at.fp, 0};
    return at.ip != 0 && at.sp != 0;
  }

  /// AArch64 may keep a pointer authentication code above these bits.
  static constexpr std::uintptr_t kAddressBits = (std::uintptr_t{1} << 48) - 1;

  std::unordered_map<std::uintptr_t, StepRule> rules_;
  ReadableMemory own_stack_;
  StackTrail trail_;
};

}  // namespace taushim
