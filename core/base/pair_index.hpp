#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace taushim {

/// One step of a hash over several words.
constexpr std::uint64_t mixed(std::uint64_t key, std::uint64_t word) {
  return (key ^ (key >> 29)) * 0xBF58476D1CE4E5B9ULL + word;
}

/// An open-addressed map from two words to a pointer, for one thread's lookups on the hot path.
template <class Value>
class PairIndex {
 public:
  PairIndex() : slots_(64), mask_(slots_.size() - 1) {}

  [[nodiscard]] Value* find(std::uint64_t first, std::uint64_t second) const {
    const Slot* slot = &slots_[home(first, second) & mask_];
    if (((slot->first ^ first) | (slot->second ^ second)) == 0) [[likely]] {
      return slot->value;
    }
    for (std::size_t at = hash(first, second); slot->value != nullptr; ++at) {
      slot = &slots_[at & mask_];
      if (slot->first == first && slot->second == second) break;
    }
    return slot->value;
  }

  /// The key must be new, and `value` not null.
  void insert(std::uint64_t first, std::uint64_t second, Value* value) {
    // At most a quarter full, so nearly every lookup ends at its first slot.
    if (4 * (size_ + 1) > slots_.size()) {
      std::vector<Slot> old(2 * slots_.size());
      old.swap(slots_);
      mask_ = slots_.size() - 1;
      for (const Slot& slot : old) {
        if (slot.value != nullptr) place(slot);
      }
    }
    place({first, second, value});
    ++size_;
  }

  void clear() {
    std::fill(slots_.begin(), slots_.end(), Slot());
    size_ = 0;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct alignas(32) Slot {
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    Value* value = nullptr;
  };

  // Nearby addresses get nearby slots, which the processor prefetches when a program runs through thousands
  // of call sites. If a key's home slot is taken, probing goes on from its hash, so no clusters form.
  static std::size_t home(std::uint64_t first, std::uint64_t second) { return (first >> 2) + second; }

  static std::size_t hash(std::uint64_t first, std::uint64_t second) {
    return ((first ^ std::rotl(second, 21)) * 0x9E3779B97F4A7C15ULL) >> 40;
  }

  void place(const Slot& slot) {
    std::size_t at = home(slot.first, slot.second);
    for (std::size_t next = hash(slot.first, slot.second); slots_[at & mask_].value != nullptr; ++next)
      at = next;
    slots_[at & mask_] = slot;
  }

  std::vector<Slot> slots_;
  std::size_t mask_;
  std::size_t size_ = 0;
};

}  // namespace taushim
