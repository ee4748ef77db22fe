#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <protozero/varint.hpp>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/base/fields.hpp"
#include "core/format/record_walk.hpp"

// Values as varints, field after field. Unlike those of `encode_value` they are compact and the same on every
// machine, so they can be stored. A struct needs a `TAUSHIM_FIELDS`, or its own `pack_into` and
// `unpack_from`.
namespace taushim {

/// The same as `pack` of each, in one step.
template <std::unsigned_integral... Number>
void pack_numbers(std::string& bytes, Number... numbers) {
  std::array<char, protozero::max_varint_length * sizeof...(Number)> buffer;  // NOLINT(*-member-init)
  char* end = buffer.data();
  ((end += protozero::add_varint_to_buffer(end, numbers)), ...);
  bytes.append(buffer.data(), static_cast<std::size_t>(end - buffer.data()));
}

template <class Value>
void pack(std::string& bytes, const Value& value) {
  if constexpr (std::is_same_v<Value, double>) {
    pack(bytes, std::bit_cast<std::uint64_t>(value));
  } else if constexpr (std::is_signed_v<Value>) {
    pack(bytes, protozero::encode_zigzag64(value));
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    pack_numbers(bytes, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    pack(bytes, value.size());
    bytes += value;
  } else if constexpr (std::ranges::range<Value>) {
    pack(bytes, value.size());
    for (const auto& item : value) pack(bytes, item);
  } else if constexpr (requires { value.pack_into(bytes); }) {
    value.pack_into(bytes);
  } else {
    std::apply([&](const auto&... field) { (pack(bytes, field), ...); }, fields_of(value));
  }
}

/// Removes a value from the front of `bytes`. Throws if they end too soon.
template <class Value>
Value unpack(std::string_view& bytes) {
  if constexpr (std::is_same_v<Value, double>) {
    return std::bit_cast<double>(unpack<std::uint64_t>(bytes));
  } else if constexpr (std::is_signed_v<Value>) {
    return static_cast<Value>(protozero::decode_zigzag64(unpack<std::uint64_t>(bytes)));
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    const char* next = bytes.data();
    const std::uint64_t number = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(static_cast<std::size_t>(next - bytes.data()));
    return static_cast<Value>(number);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const auto size = unpack<std::uint64_t>(bytes);
    return std::string(format::take(bytes, size));
  } else if constexpr (std::ranges::range<Value>) {
    Value items;
    for (auto left = unpack<std::uint64_t>(bytes); left != 0; --left)
      items.push_back(unpack<typename Value::value_type>(bytes));
    return items;
  } else if constexpr (requires { Value::unpack_from(bytes); }) {
    return Value::unpack_from(bytes);
  } else {
    Value value{};
    std::apply([&]<class... Field>(Field&... field) { ((field = unpack<Field>(bytes)), ...); },
               fields_of(value));
    return value;
  }
}

template <class Value>
std::string packed(const Value& value) {
  std::string bytes;
  pack(bytes, value);
  return bytes;
}

template <class Value>
Value unpacked(std::string_view bytes) {
  return unpack<Value>(bytes);
}

}  // namespace taushim
