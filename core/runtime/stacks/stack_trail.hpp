#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "core/runtime/stacks/step_rule.hpp"

namespace taushim {

/// A word of the stack, and what it held.
struct StackWord {
  std::uintptr_t address;
  std::uintptr_t value;

  [[nodiscard]] [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] bool is_unchanged() const {
    return *reinterpret_cast<const std::uintptr_t*>(address) == value;  // NOLINT(performance-no-int-to-ptr)
  }
};

/// The words that a walk of a stack depended on, in the order of their use. A saved frame pointer is one of
/// them only if a later step needed it, since most functions keep other values in that register.
class StackTrail {
 public:
  void clear() {
    count_ = 0;
    is_broken_ = false;
    saved_frame_pointer_.reset();
  }

  /// Call this before each step, and then `note_load` for each of the rule's loads.
  void note_step(const StepRule& rule);
  void note_load(const StepRule& rule, std::uintptr_t address, std::optional<std::uintptr_t> value);

  /// The words from the frame whose address is `anchor` outwards. Empty if the walk depended on more.
  [[nodiscard]] std::span<const StackWord> words_from(const void* anchor) const;

 private:
  void add(StackWord word);

  std::array<StackWord, 128> words_{};
  std::size_t count_ = 0;
  std::uint32_t next_load_ = 0;
  bool is_broken_ = false;
  /// Where the frame pointer was last restored from, unless that word is among `words_` already.
  std::optional<StackWord> saved_frame_pointer_;
};

}  // namespace taushim
