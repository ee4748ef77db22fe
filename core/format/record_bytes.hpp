#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/format/records.hpp"

namespace taushim::format {

template <class Item>
std::string_view bytes_of(std::span<const Item> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <class Item>
std::string_view bytes_of(const Item& item) {
  return bytes_of(std::span<const Item>(&item, 1));
}

/// A record as it stands in a file: its header filled in, then `trailer`, then padding.
template <class Record>
std::string encode(Record record, std::string_view trailer = {}) {
  record.header = {Record::kKind, static_cast<std::uint32_t>(aligned(sizeof record + trailer.size()))};
  std::string bytes(bytes_of(record));
  bytes.append(trailer).resize(record.header.size);
  return bytes;
}

template <class Record>
std::string encode(Record record, std::string_view first_text, std::string_view second_text) {
  record.lengths = {static_cast<std::uint32_t>(first_text.size()),
                    static_cast<std::uint32_t>(second_text.size())};
  return encode(record, std::string(first_text).append(second_text));
}

}  // namespace taushim::format
