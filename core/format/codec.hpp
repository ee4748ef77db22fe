#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/fields.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"

// The serialiser for values that go to another process or into `data/analysis`. That file is stored, so the
// encoding must not change.
//
// Integers, enums and doubles become varints, and a string or a container is its size and then its contents.
// A struct is the members that its `TAUSHIM_FIELDS` lists, or what its `put_into` writes. All of these are
// the same on every machine. Any other trivially copyable type is copied as it lies in memory, so it may be
// sent but not stored.
//
// A rank cannot use JSON for this, because nlohmann's destructors allocate and so end the process when memory
// runs out.
namespace taushim {

/// Appends the encoding of `value` to `bytes`.
template <class Value>
void put_value(std::string& bytes, const Value& value) {
  if constexpr (std::is_same_v<Value, double>) {
    put_value(bytes, std::bit_cast<std::uint64_t>(value));
  } else if constexpr (std::signed_integral<Value>) {
    put_value(bytes, protozero::encode_zigzag64(value));
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    protozero::add_varint_to_buffer(&bytes, static_cast<std::uint64_t>(value));
  } else if constexpr (requires { fields_of(value); }) {
    std::apply([&](const auto&... field) { (put_value(bytes, field), ...); }, fields_of(value));
  } else if constexpr (requires { value.put_into(bytes); }) {
    value.put_into(bytes);
  } else if constexpr (requires { value.second; }) {
    put_value(bytes, value.first);
    put_value(bytes, value.second);
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    bytes += format::bytes_of(value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    put_value(bytes, value.size());
    bytes += value;
  } else {
    static_assert(std::ranges::range<Value>, "a struct that is more than plain bytes needs a TAUSHIM_FIELDS");
    put_value(bytes, value.size());
    for (const auto& item : value) put_value(bytes, item);
  }
}

/// Removes one value from the front of `bytes` and returns it. Throws if the bytes end too soon.
template <class Value>
Value take_value(std::string_view& bytes) {
  Value value{};
  if constexpr (std::is_same_v<Value, double>) {
    value = std::bit_cast<double>(take_value<std::uint64_t>(bytes));
  } else if constexpr (std::signed_integral<Value>) {
    value = static_cast<Value>(protozero::decode_zigzag64(take_value<std::uint64_t>(bytes)));
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    const char* next = bytes.data();
    value = static_cast<Value>(protozero::decode_varint(&next, next + bytes.size()));
    bytes.remove_prefix(static_cast<std::size_t>(next - bytes.data()));
  } else if constexpr (requires { fields_of(value); }) {
    std::apply([&]<class... Field>(Field&... field) { ((field = take_value<Field>(bytes)), ...); },
               fields_of(value));
  } else if constexpr (requires { Value::take_from(bytes); }) {
    value = Value::take_from(bytes);
  } else if constexpr (requires { value.second; }) {
    value = {take_value<typename Value::first_type>(bytes), take_value<typename Value::second_type>(bytes)};
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    std::memcpy(static_cast<void*>(&value), format::take(bytes, sizeof value).data(), sizeof value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = format::take(bytes, take_value<std::uint64_t>(bytes));
  } else {
    for (auto count = take_value<std::uint64_t>(bytes); count != 0; --count) {
      if constexpr (requires { typename Value::mapped_type; }) {
        auto key = take_value<typename Value::key_type>(bytes);
        value.emplace_hint(value.end(), std::move(key), take_value<typename Value::mapped_type>(bytes));
      } else {
        value.insert(value.end(), take_value<typename Value::value_type>(bytes));
      }
    }
  }
  return value;
}

/// The result is never empty, so an empty message can stand for a failure.
template <class Value>
std::string encode_value(const Value& value) {
  std::string bytes;
  put_value(bytes, value);
  return bytes;
}

/// Throws if `bytes` is empty or damaged.
template <class Value>
Value decode_value(std::string_view bytes) {
  if (bytes.empty()) throw std::runtime_error("another rank could not send its part");
  return take_value<Value>(bytes);
}

}  // namespace taushim
