#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <new>
#include <span>
#include <vector>

#include "core/base/pair_index.hpp"
#include "core/runtime/stacks/stack_trail.hpp"

namespace taushim {

struct StackKey {
  /// The frame address of the function that asks, which must always be the same function.
  const void* anchor;
  const void* caller;
  /// All else that the value depends on.
  std::uint64_t context;

  [[nodiscard]] std::uint64_t place() const {
    return std::rotl(reinterpret_cast<std::uint64_t>(anchor), 32) ^ reinterpret_cast<std::uint64_t>(caller);
  }
};

/// Finds what belongs to a known stack of one thread without unwinding. From the same frame address, an
/// unwinder that reads the same words must find the same stack. Each word that matches shows that the next is
/// safe to read.
template <class Value>
class StackMemo {
 public:
  [[nodiscard]] Value* find(const StackKey& key) const {
    const Stacks* const stacks = index_.find(key.place(), key.context);
    if (stacks == nullptr || stacks->anchor != key.anchor) return nullptr;
    for (const auto& [words, value] : stacks->known) {
      if (std::ranges::all_of(words, [](const StackWord& word) { return word.is_unchanged(); })) return value;
    }
    return nullptr;
  }

  /// `trail` is that of the walk that found `value`. Past the limits this does nothing.
  void remember(const StackKey& key, const StackTrail& trail, Value& value) noexcept {
    const std::span<const StackWord> words = trail.words_from(key.anchor);
    Stacks* stacks = index_.find(key.place(), key.context);
    if (words.empty() || count_ == kMostStacks) return;
    if (stacks != nullptr && (stacks->anchor != key.anchor || stacks->known.size() == kMostPerKey)) return;
    ++count_;
    try {
      if (stacks == nullptr) {
        stacks = &storage_.emplace_back(Stacks{key.anchor});
        index_.insert(key.place(), key.context, stacks);
      }
      stacks->known.emplace_back(std::vector(words.begin(), words.end()), &value);
    } catch (const std::bad_alloc&) {
      // The value is found all the same, by unwinding.
    }
  }

  void clear() {
    index_.clear();
    storage_.clear();
    count_ = 0;
  }

 private:
  static constexpr std::size_t kMostPerKey = 16;
  static constexpr std::size_t kMostStacks = 2048;

  struct Stacks {
    const void* anchor;
    std::vector<std::pair<std::vector<StackWord>, Value*>> known;
  };

  PairIndex<Stacks> index_;
  std::deque<Stacks> storage_;
  std::size_t count_ = 0;
};

}  // namespace taushim
