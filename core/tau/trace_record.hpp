#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/output.hpp"
#include "core/settings/settings.hpp"

namespace taushim::tau {

struct TraceRecord {
  std::int32_t event = 0;
  std::uint16_t node = 0;
  std::uint16_t thread = 0;
  std::int64_t parameter = 0;
  std::uint64_t microseconds = 0;
  bool operator==(const TraceRecord&) const = default;
};

/// The largest values that TAU's fields hold.
constexpr std::int32_t kLargestNode = 0xffff;
constexpr std::uint32_t kLargestThread = 0xffff;
constexpr std::int32_t kLargestTag = 0xffff;
constexpr std::uint64_t kLargestMessage = (1U << 26) - 1;

/// A message record's parameter. The values must fit.
std::int64_t pack_message(std::int32_t peer, std::int32_t tag, std::uint64_t bytes);

struct RecordLayout {
  /// 32-byte records with a 64-bit event id, not 24-byte ones.
  bool wide;
  std::endian order;

  explicit RecordLayout(TraceLayout layout);
  [[nodiscard]] std::size_t record_size() const { return wide ? 32 : 24; }
};

/// Writes records in any of TAU's four layouts, on a host of either byte order.
class RecordWriter {
 public:
  RecordWriter(Output& out, RecordLayout layout) : out_(out), layout_(layout) {}

  void write(const TraceRecord& record);
  [[nodiscard]] std::uint64_t records() const { return records_; }

 private:
  Output& out_;
  RecordLayout layout_;
  std::uint64_t records_ = 0;
};

}  // namespace taushim::tau
