#include "core/tau/trace_record.hpp"

#include <endian.h>

#include <array>
#include <cstring>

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

// TAU tells the layout by which 8 bytes of the first record read 3. In a wide record, bytes 8 to 15 also
// do for one node unless the padding is set.
bool would_mislead_detection(const TraceRecord& first, std::endian order) {
  return first.thread == 0 && first.node == (order == std::endian::little ? 0x0003 : 0x0300);
}

}  // namespace

std::int64_t pack_message(std::int32_t peer, std::int32_t tag, std::uint64_t bytes) {
  const auto rank = static_cast<std::uint64_t>(peer);
  const auto label = static_cast<std::uint64_t>(tag);
  return static_cast<std::int64_t>((rank >> 8) << 56 | (label >> 8) << 48 | (bytes >> 16) << 32 |
                                   (rank & 0xff) << 24 | (label & 0xff) << 16 | (bytes & 0xffff));
}

RecordLayout::RecordLayout(TraceLayout layout)
    : wide(layout == TraceLayout::little64 || layout == TraceLayout::big64), order(std::endian::native) {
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
