#include "core/format/tau/trace_record.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

namespace taushim::tau {
namespace {

class FieldWriter {
 public:
  FieldWriter(char* next, std::endian order) : next_(next), big_(order == std::endian::big) {}

  void put16(std::uint16_t value) { put(big_ ? htobe16(value) : htole16(value)); }
  void put32(std::uint32_t value) { put(big_ ? htobe32(value) : htole32(value)); }
  void put64(std::uint64_t value) { put(big_ ? htobe64(value) : htole64(value)); }

 private:
  template <class Field>
  void put(Field ordered) {
    std::memcpy(next_, &ordered, sizeof ordered);
    next_ += sizeof ordered;
  }

  char* next_;
  bool big_;
};

// TAU detects the layout by which 8 bytes of the first record read 3. In a wide record, bytes 8 to 15 also
// read 3 for one node number, unless the padding is not zero.
bool would_mislead_detection(const TraceRecord& first, std::endian order) {
  return first.thread == 0 && first.node == (order == std::endian::little ? 0x0003 : 0x0300);
}

}  // namespace

std::int64_t pack_message(const Message& message) {
  const auto bits = [](std::uint64_t value, unsigned from, unsigned count, unsigned to) {
    return (value >> from & ((1U << count) - 1)) << to;
  };
  return static_cast<std::int64_t>(bits(message.peer, 8, 8, 56) | bits(message.tag, 8, 8, 48) |
                                   bits(message.communicator, 0, 6, 42) | bits(message.bytes, 16, 10, 32) |
                                   bits(message.peer, 0, 8, 24) | bits(message.tag, 0, 8, 16) |
                                   bits(message.bytes, 0, 16, 0));
}

std::int64_t whole_value(double value) {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(std::max(value, -0x1p63));
}

RecordLayout::RecordLayout(TraceLayout layout)
    : wide(layout == TraceLayout::little64 || layout == TraceLayout::big64) {
  if (layout == TraceLayout::little32 || layout == TraceLayout::little64) order = std::endian::little;
  if (layout == TraceLayout::big32 || layout == TraceLayout::big64) order = std::endian::big;
}

void RecordWriter::write(const TraceRecord& record) {
  std::array<char, 32> bytes{};
  FieldWriter fields(bytes.data(), layout_.order);
  if (layout_.wide) {
    fields.put64(static_cast<std::uint64_t>(std::int64_t{record.event}));
  } else {
    fields.put32(static_cast<std::uint32_t>(record.event));
  }
  fields.put16(record.node);
  fields.put16(record.thread);
  if (layout_.wide)
    fields.put32(records_ == 0 && would_mislead_detection(record, layout_.order) ? UINT32_MAX : 0);
  fields.put64(static_cast<std::uint64_t>(record.parameter));
  fields.put64(record.microseconds);
  out_.write({bytes.data(), layout_.record_size()});
  ++records_;
}

}  // namespace taushim::tau
