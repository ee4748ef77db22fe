#pragma once

#include <cstring>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/fields.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"

// Values as they travel between ranks, and from a rank to `taushim-helper`: their fields, one after
// another, in the machine's own byte order. A JSON library would do as well, but nlohmann's allocates in its
// destructors, and so ends the process when memory runs out.
namespace taushim {

namespace codec {

template <class Value>
void put_value(std::string& bytes, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value> && !requires { value.second; }) {
    bytes += format::bytes_of(value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    bytes.append(format::bytes_of(value.size())).append(value);
  } else if constexpr (std::ranges::range<Value>) {
    bytes += format::bytes_of(value.size());
    for (const auto& item : value) put_value(bytes, item);
  } else if constexpr (requires { value.second; }) {
    put_value(bytes, value.first);
    put_value(bytes, value.second);
  } else {
    std::apply([&](const auto&... field) { (put_value(bytes, field), ...); }, fields_of(value));
  }
}

template <class Value>
Value take_value(std::string_view& bytes) {
  Value value{};
  if constexpr (std::is_trivially_copyable_v<Value>) {
    std::memcpy(static_cast<void*>(&value), format::take(bytes, sizeof value).data(), sizeof value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const auto size = format::take<std::size_t>(bytes);
    value = format::take(bytes, size);
  } else if constexpr (std::ranges::range<Value>) {
    for (auto count = format::take<std::size_t>(bytes); count != 0; --count) {
      if constexpr (requires { typename Value::mapped_type; }) {
        auto key = take_value<typename Value::key_type>(bytes);
        value.emplace_hint(value.end(), std::move(key), take_value<typename Value::mapped_type>(bytes));
      } else {
        value.insert(value.end(), take_value<typename Value::value_type>(bytes));
      }
    }
  } else {
    std::apply([&]<class... Field>(Field&... field) { ((field = take_value<Field>(bytes)), ...); },
               fields_of(value));
  }
  return value;
}

}  // namespace codec

/// Never empty. A struct that is more than plain bytes needs a `TAUSHIM_FIELDS`.
template <class Value>
std::string encode_value(const Value& value) {
  std::string bytes;
  codec::put_value(bytes, value);
  return bytes;
}

/// Throws if `bytes` is empty or damaged.
template <class Value>
Value decode_value(std::string_view bytes) {
  if (bytes.empty()) throw std::runtime_error("another rank could not send its part");
  return codec::take_value<Value>(bytes);
}

}  // namespace taushim
