#include "core/format/folder/node_file.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <cstring>

#include "core/format/record_bytes.hpp"

namespace taushim {

std::uint32_t format::checksum_of_records(std::string_view block) {
  block.remove_prefix(sizeof(Header));
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(block.data()), block.size()));
}

NodeSlot NodeSlot::make_file(Path path, std::uint64_t run_id, std::uint32_t slots, bool is_mapped) {
  // A mapped stripe must begin at a page, of up to 64 KiB. It is large, since each is a mapping of its own.
  const std::uint64_t alignment = (is_mapped ? 64U : 4U) << 10;
  const std::uint64_t index_size = format::NodeIndex::place_of_counter(slots);
  const format::NodeIndex index{.magic = format::kNodeMagic,
                                .version = format::kVersion,
                                .byte_order = format::kByteOrderMark,
                                .run_id = run_id,
                                .slots = slots,
                                .lanes_in_slot = is_mapped ? 1U : 2U,
                                .first_stripe = (index_size + alignment - 1) / alignment * alignment,
                                .stripe_size = (is_mapped ? 256U : 64U) << 10};
  std::string bytes(format::bytes_of(index));
  bytes.resize(index_size);
  File file(path, O_WRONLY | O_CREAT | O_EXCL);
  try {
    file.write(bytes);
    file.close();
  } catch (const std::exception&) {
    files::unlink(path);
    throw;
  }
  return {std::move(path), index};
}

// The header goes last, so that no reader finds a new block before its records.
void NodeSlot::write(std::string_view block, std::uint32_t side) const {
  File file(path, O_WRONLY);
  const auto put = [&](std::uint64_t place, std::uint64_t offset, std::uint64_t size) {
    file.seek(place);
    file.write(block.substr(offset, size));
  };
  const std::uint32_t lane = number * index.lanes_in_slot + side;
  index.for_each_piece(lane, sizeof(format::Header), block.size(), put);
  index.for_each_piece(lane, 0, sizeof(format::Header), put);
  file.close();
}

void SnapshotWriter::write(std::string block) {
  const std::uint32_t checksum = format::checksum_of_records(block);
  std::memcpy(block.data() + offsetof(format::Header, checksum), &checksum, sizeof checksum);
  slot_.write(block, next_side_);
  next_side_ = 1 - next_side_;
  if (is_behind_) write_counter(0);
}

void SnapshotWriter::write_counter(std::uint64_t value) {
  is_behind_ = true;
  File file(slot_.path, O_WRONLY);
  file.seek(format::NodeIndex::place_of_counter(slot_.number));
  file.write(format::bytes_of(value));
  file.close();
  is_behind_ = value != 0;
}

}  // namespace taushim
