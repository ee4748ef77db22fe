#pragma once

#include <string>
#include <string_view>

namespace taushim {

/// Values as they travel between ranks, for the types that codec.cpp lists. Never empty.
template <class Value>
std::string encode_value(const Value& value);

/// Throws if `bytes` is empty or damaged.
template <class Value>
Value decode_value(std::string_view bytes);

}  // namespace taushim
