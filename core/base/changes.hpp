#pragma once

#include <type_traits>
#include <utility>

namespace taushim {

/// Stores `now` in `known`, and returns whether the two differed.
template <class Value>
bool note_change(Value& known, std::type_identity_t<Value> now) {
  return std::exchange(known, now) != now;
}

}  // namespace taushim
