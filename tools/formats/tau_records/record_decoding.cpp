#include "tools/formats/tau_records/record_decoding.hpp"

#include <endian.h>

#include <cstring>
#include <utility>

namespace taushim::tau {
namespace {

class FieldReader {
 public:
  FieldReader(const char* next, std::endian order) : next_(next), big_(order == std::endian::big) {}

  std::uint16_t take16() { return big_ ? be16toh(take<std::uint16_t>()) : le16toh(take<std::uint16_t>()); }
  std::uint32_t take32() { return big_ ? be32toh(take<std::uint32_t>()) : le32toh(take<std::uint32_t>()); }
  std::uint64_t take64() { return big_ ? be64toh(take<std::uint64_t>()) : le64toh(take<std::uint64_t>()); }

 private:
  template <class Field>
  Field take() {
    Field ordered = 0;
    std::memcpy(&ordered, next_, sizeof ordered);
    next_ += sizeof ordered;
    return ordered;
  }

  const char* next_;
  bool big_;
};

// Under the wrong layout, fields slide past each other: ids grow huge and times jump back.
std::size_t count_oddities(std::string_view head, RecordLayout layout) {
  constexpr std::int32_t kUnlikelyId = 1 << 24;
  std::size_t oddities = 0;
  std::uint64_t time = 0;
  for (; head.size() >= layout.record_size(); head.remove_prefix(layout.record_size())) {
    const TraceRecord record = decode_record(head.data(), layout);
    if (record.event < 0 || record.event >= kUnlikelyId || record.microseconds < time) ++oddities;
    time = record.microseconds;
  }
  return oddities;
}

}  // namespace

Message unpack_message(std::int64_t parameter) {
  const auto bits = [&](unsigned from, unsigned count) {
    return static_cast<std::uint32_t>(static_cast<std::uint64_t>(parameter) >> from) & ((1U << count) - 1);
  };
  return {bits(56, 8) << 8 | bits(24, 8), bits(48, 8) << 8 | bits(16, 8), bits(32, 10) << 16 | bits(0, 16),
          bits(42, 6)};
}

TraceRecord decode_record(const char* bytes, RecordLayout layout) {
  FieldReader fields(bytes, layout.order);
  const std::uint64_t event = layout.wide ? fields.take64() : fields.take32();
  TraceRecord record{.event = event <= INT32_MAX ? static_cast<std::int32_t>(event) : -1};
  record.node = fields.take16();
  record.thread = fields.take16();
  if (layout.wide) fields.take32();
  record.parameter = static_cast<std::int64_t>(fields.take64());
  record.microseconds = fields.take64();
  return record;
}

std::optional<RecordLayout> detect_layout(std::string_view head, std::uint64_t file_size) {
  std::optional<RecordLayout> best;
  std::pair<std::size_t, bool> least_doubt;
  // Try the 32-byte layouts first, so that they win a tie. A 24-byte file that looks the same would have to
  // begin at the unlikely time of 3 microseconds.
  for (const TraceLayout name :
       {TraceLayout::little64, TraceLayout::big64, TraceLayout::little32, TraceLayout::big32}) {
    const RecordLayout layout(name);
    if (head.size() < layout.record_size()) continue;
    const TraceRecord first = decode_record(head.data(), layout);
    if (first.parameter != kInitParameter || first.event < 0) continue;
    const std::pair doubt(count_oddities(head, layout), file_size % layout.record_size() != 0);
    if (best && doubt >= least_doubt) continue;
    best = layout;
    least_doubt = doubt;
  }
  return best;
}

}  // namespace taushim::tau
