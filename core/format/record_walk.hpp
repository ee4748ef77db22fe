#pragma once

#include <fmt/format.h>

#include <cstring>
#include <string_view>
#include <utility>

#include "core/format/rank_file.hpp"
#include "core/format/records.hpp"

// Checked access to the records of a block. No length in it is trusted.
namespace taushim::format {

[[noreturn]] inline void throw_damaged(std::string_view how) {
  throw FormatError(fmt::format("damaged: {}", how));
}

/// Removes `size` bytes from the front of `bytes` and returns them.
inline std::string_view take(std::string_view& bytes, std::uint64_t size) {
  if (size > bytes.size()) throw_damaged("a record is shorter than its contents");
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return front;
}

template <class Item>
Item take(std::string_view& bytes) {
  Item item{};
  std::memcpy(&item, take(bytes, sizeof item).data(), sizeof item);
  return item;
}

template <class Record>
std::pair<std::string, std::string> take_texts(const Record& record, std::string_view& bytes) {
  const std::string_view first = take(bytes, record.lengths[0]);
  return {std::string(first), std::string(take(bytes, record.lengths[1]))};
}

/// Calls `visit(kind, record)` for each record of a block that is cut to its used length.
template <class Visit>
void for_each_record(std::string_view block, Visit visit) {
  for (std::string_view rest = block.substr(sizeof(Header)); !rest.empty();) {
    std::string_view peek = rest;
    const auto header = take<RecordHeader>(peek);
    if (header.size == 0 || header.size % kRecordAlignment != 0 || header.size > rest.size() ||
        header.kind == Kind{}) {
      throw_damaged(fmt::format("bad record at byte {}", block.size() - rest.size()));
    }
    visit(header.kind, take(rest, header.size));
  }
}

/// What `Header::checksum` should hold for a block that is cut to its used length.
std::uint32_t checksum_of(std::string_view block);

}  // namespace taushim::format
