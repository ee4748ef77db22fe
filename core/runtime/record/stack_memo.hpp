#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/base/pair_index.hpp"
#include "core/runtime/record/site.hpp"

namespace taushim {

/// A word of the stack, and what it held.
struct StackWord {
  const std::uintptr_t* address;
  std::uintptr_t value;

  [[nodiscard]] [[gnu::no_sanitize_address]] bool is_unchanged() const { return *address == value; }
};

/// The words that an unwinder reads to get from the function whose frame address is `anchor` to the last of
/// `frames`, in that order: return addresses, and saved frame pointers where a frame's size may vary. Empty
/// if some frame depends on more than that, and on any processor but x86-64.
std::vector<StackWord> words_that_lead_to(std::span<const void* const> frames, const void* anchor);

/// Finds a thread's site for a known stack without unwinding. From the same frame address, an unwinder that
/// reads the same words must find the same stack. Each word that matches shows that the next is safe to read.
class StackMemo {
 public:
  struct Key {
    /// The frame address of the function that asks, which must always be the same function.
    const void* anchor;
    const void* caller;
    /// All else that the site depends on.
    std::uint64_t context;

    [[nodiscard]] std::uint64_t place() const {
      return std::rotl(reinterpret_cast<std::uint64_t>(anchor), 32) ^ reinterpret_cast<std::uint64_t>(caller);
    }
  };

  [[nodiscard]] Site* find(const Key& key) const {
    const Stacks* const stacks = index_.find(key.place(), key.context);
    if (stacks == nullptr || stacks->anchor != key.anchor) return nullptr;
    for (const auto& [words, site] : stacks->known) {
      if (std::ranges::all_of(words, [](const StackWord& word) { return word.is_unchanged(); })) return site;
    }
    return nullptr;
  }

  /// Call this while the stack is still the one that `site` was found for. Past the limits it does nothing.
  void remember(const Key& key, Site& site) noexcept;

  void clear() {
    index_.clear();
    storage_.clear();
    tries_ = 0;
  }

 private:
  static constexpr std::size_t kTriesPerKey = 16;
  static constexpr std::size_t kTries = 2048;

  struct Stacks {
    const void* anchor;
    std::size_t tries = 0;
    std::vector<std::pair<std::vector<StackWord>, Site*>> known;
  };

  PairIndex<Stacks> index_;
  std::deque<Stacks> storage_;
  std::size_t tries_ = 0;
};

}  // namespace taushim
