#include "core/runtime/stacks/stack_trail.hpp"

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

// Whether the caller's address or stack pointer depends on `source`.
bool leads_on(const StepRule& rule, std::uint32_t source) {
  return rule.ip.source == source || rule.sp.source == source ||
         std::ranges::any_of(std::span(rule.loads).first(rule.load_count),
                             [&](StepRule::Term load) { return load.source == source; });
}

}  // namespace

void StackTrail::note_step(const StepRule& rule) {
  next_load_ = StepRule::first_load;
  if (!saved_frame_pointer_ || !leads_on(rule, StepRule::frame_pointer)) return;
  // Where the word is zero or unreadable, the unwinder goes on with an earlier frame pointer.
  is_broken_ |= saved_frame_pointer_->value == 0;
  add(*std::exchange(saved_frame_pointer_, std::nullopt));
}

void StackTrail::note_load(const StepRule& rule, std::uintptr_t address,
                           std::optional<std::uintptr_t> value) {
  const std::uint32_t source = next_load_++;
  const StackWord word{address, value.value_or(0)};
  if (rule.fp.source == source) saved_frame_pointer_ = word;
  if (!leads_on(rule, source)) return;
  is_broken_ |= !value;
  add(word);
}

void StackTrail::add(StackWord word) {
  is_broken_ |= count_ == words_.size();
  if (!is_broken_) words_[count_++] = word;
}

std::span<const StackWord> StackTrail::words_from(const void* anchor) const {
  const std::span all = std::span(words_).first(is_broken_ ? 0 : count_);
  // Later words may lie lower than `anchor`, if a signal handler has a stack of its own.
  const auto is_inner = [&](const StackWord& word) {
    return word.address < reinterpret_cast<std::uintptr_t>(anchor);
  };
  return {std::ranges::find_if_not(all, is_inner), all.end()};
}

}  // namespace taushim
