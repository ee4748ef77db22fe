#include "tools/formats/tau_records/trace_reader.hpp"

#include <fcntl.h>

#include "tools/formats/tau_records/record_decoding.hpp"

namespace taushim::tau {

RecordReader::RecordReader(Path path, Descriptor descriptor) : path_(std::move(path)) {
  if (descriptor == Descriptor::kept) kept_ = open();
}

std::shared_ptr<File> RecordReader::open() const {
  return kept_ ? kept_ : std::make_shared<File>(path_, O_RDONLY);
}

std::uint64_t RecordReader::file_size() const { return static_cast<std::uint64_t>(open()->status().st_size); }

std::string RecordReader::bytes_at(std::uint64_t offset, std::size_t most) const {
  const std::shared_ptr<File> file = open();
  std::string bytes(most, '\0');
  file->seek(offset);
  bytes.resize(file->read(bytes.data(), most));
  return bytes;
}

std::optional<RecordLayout> RecordReader::layout() {
  constexpr std::size_t kHead = 3072;
  constexpr std::size_t kWideRecord = 32;
  if (layout_) return layout_;
  const std::string head = bytes_at(0, kHead);
  const std::optional<RecordLayout> found = detect_layout(head, file_size());
  // The start of a wide record that is still being written can look like a whole narrow one.
  const bool may_be_wide = found && head.size() < kWideRecord &&
                           decode_record(head.data(), *found).microseconds == std::uint64_t{kInitParameter};
  if (!may_be_wide) layout_ = found;
  return layout_;
}

void RecordReader::read(std::uint64_t first, std::size_t most, std::vector<TraceRecord>& records) {
  const std::optional<RecordLayout> known = layout();
  records.clear();
  if (!known) return;
  const std::size_t size = known->record_size();
  const std::string bytes = bytes_at(first * size, most * size);
  records.resize(bytes.size() / size);
  for (std::size_t i = 0; i < records.size(); ++i) records[i] = decode_record(&bytes[i * size], *known);
}

}  // namespace taushim::tau
