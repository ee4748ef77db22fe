#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace taushim {

/// A value's number in `Slots`, by which another process can refer to it.
using Slot = std::uint32_t;
constexpr Slot kNoSlot = 0;

/// A pool of values that reuses the slots of removed ones. `add` invalidates references.
template <class Value>
class Slots {
 public:
  Slot add(Value&& value) {
    if (free_.empty()) {
      values_.push_back(std::move(value));
      return static_cast<Slot>(values_.size());
    }
    const Slot slot = free_.back();
    free_.pop_back();
    (*this)[slot] = std::move(value);
    return slot;
  }

  Value take(Slot slot) {
    free_.push_back(slot);
    return std::move((*this)[slot]);
  }

  Value& operator[](Slot slot) { return values_[slot - 1]; }

 private:
  std::vector<Value> values_;
  std::vector<Slot> free_;
};

}  // namespace taushim
