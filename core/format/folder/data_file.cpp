#include "core/format/folder/data_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "core/format/rank_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {
namespace {

constexpr std::uint64_t kMostSlots = 1 << 16;

}  // namespace

// A rank that has written a snapshot or a final file no longer keeps its mapped lane whole.
bool DataFile::Block::supersedes(const Block& other) const {
  const auto order = [](const Block& block) {
    return std::tuple(!block.is_mapped, block.header.last_clock.ticks, block.header.flags & format::sealed,
                      block.header.used);
  };
  return order(*this) > order(other);
}

DataFile::DataFile(Path path) : file_(std::move(path), O_RDONLY) {
  // The layout of one slot whose two lanes each hold blocks of several ranks.
  constexpr std::array<char, 8> kOneSlotMagic = {'t', 'a', 'u', 's', 'n', 'a', 'p', '\n'};
  format::NodeIndex found{};
  has_index_ = file_.read(reinterpret_cast<char*>(&found), sizeof found) == sizeof found &&
               (found.magic == format::kNodeMagic || found.magic == kOneSlotMagic);
  if (!has_index_) {
    index_ = {.slots = 1, .lanes_in_slot = 1, .stripe_size = UINT64_MAX};
  } else if (found.byte_order != format::kByteOrderMark || found.version != format::kVersion) {
    throw FormatError(fmt::format("{}: it is of another version or byte order", file_.path().native()));
  } else if (found.magic == kOneSlotMagic) {
    index_ = {.slots = 1, .lanes_in_slot = 2, .first_stripe = 4096, .stripe_size = 64 << 10};
  } else if (found.slots > kMostSlots || found.lanes_in_slot - 1 > 1 || found.first_stripe > kLargestRead ||
             found.stripe_size < 4096 || found.stripe_size > kLargestRead) {
    throw FormatError(fmt::format("{}: damaged: bad index", file_.path().native()));
  } else {
    index_ = found;
  }
}

// The result is shorter than `size` if the file ends first.
std::string DataFile::read(std::uint32_t lane, std::uint64_t offset, std::uint64_t size) {
  const auto size_of_file = static_cast<std::uint64_t>(file_.status().st_size);
  std::string bytes(std::min<std::uint64_t>({size, size_of_file, kLargestRead}), '\0');
  std::size_t done = 0;
  index_.for_each_piece(lane, offset, offset + bytes.size(), [&](auto place, auto from, auto length) {
    if (from != offset + done || place >= size_of_file) return;
    file_.seek(place);
    done += file_.read(bytes.data() + done, length);
  });
  bytes.resize(done);
  return bytes;
}

std::optional<DataFile::Block> DataFile::block_at(std::uint32_t lane, std::uint64_t offset) {
  const std::string bytes = read(lane, offset, sizeof(format::Header));
  if (bytes.size() != sizeof(format::Header)) return std::nullopt;
  std::string_view rest = bytes;
  const auto header = format::take<format::Header>(rest);
  if (header.magic != format::kMagic || header.used < sizeof header || header.used > kLargestRead)
    return std::nullopt;
  return Block{lane, offset, header, has_index_ && index_.is_mapped()};
}

std::vector<DataFile::Block> DataFile::blocks_in_slot(std::uint32_t slot) {
  std::vector<Block> found;
  for (std::uint32_t lane = slot * index_.lanes_in_slot; lane < (slot + 1) * index_.lanes_in_slot; ++lane) {
    for (auto block = block_at(lane, 0); block; block = block_at(lane, block->offset + block->header.used))
      found.push_back(*block);
  }
  return found;
}

std::vector<DataFile::Block> DataFile::blocks() {
  std::vector<Block> all;
  for (std::uint32_t slot = 0; slot < index_.slots; ++slot)
    std::ranges::copy(blocks_in_slot(slot), std::back_inserter(all));
  return all;
}

std::optional<std::string> DataFile::read_if_whole(const Block& block) {
  std::string bytes = read(block.lane, block.offset, block.header.used);
  if (bytes.size() != block.header.used) return std::nullopt;
  // A mapped block may have grown by now, so the header that was read first is the one that fits.
  format::Header header = block.header;
  if (has_index_ && !block.is_mapped) {
    if (std::exchange(header.checksum, 0) != format::checksum_of_records(bytes)) return std::nullopt;
    std::uint64_t counter = 0;
    file_.seek(format::NodeIndex::place_of_counter(block.lane / index_.lanes_in_slot));
    file_.read(reinterpret_cast<char*>(&counter), sizeof counter);
    if (counter != 0 && block.offset == 0) {
      header.flags |= format::outgrew_file;
      header.unsaved_calls = counter - 1;
    }
  }
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

std::string DataFile::read_latest(int rank, const Block& place) {
  if (!has_index_) {
    auto block = block_at(0, place.offset);
    // A job whose MPI ends more than once replaces the file, and the rank's block may then have moved.
    if (place.header.used != 0 && (!block || block->header.rank != place.header.rank)) {
      for (const Block& each : blocks()) block = each.header.rank == rank ? each : block;
    }
    auto whole = block ? read_if_whole(*block) : std::nullopt;
    return whole ? std::move(*whole)
                 : read(0, place.offset, block ? block->header.used : sizeof(format::Header));
  }
  // A snapshot is overwritten while we read it only if its rank writes twice meanwhile.
  for (int tries = 0; tries < 3; ++tries) {
    std::vector<Block> candidates = blocks_in_slot(place.lane / index_.lanes_in_slot);
    std::erase_if(candidates, [&](const Block& block) { return block.header.rank != rank; });
    std::ranges::sort(candidates, &Block::supersedes);
    for (const Block& block : candidates) {
      if (auto bytes = read_if_whole(block)) return std::move(*bytes);
    }
  }
  format::throw_damaged("its data is not whole");
}

}  // namespace taushim
