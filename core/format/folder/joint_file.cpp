#include "core/format/folder/joint_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/format/rank_file.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {

// The size is not asked for by the file's name, which a newer file may have by now. It is asked after the
// index, since a job may be adding to the file.
JointFile::JointFile(Path path, int flags) : file_(std::move(path), flags) {
  format::SnapshotIndex index{};
  const bool has_index = file_.read(reinterpret_cast<char*>(&index), sizeof index) == sizeof index &&
                         index.magic == format::kSnapshotMagic;
  length_ = size_of_file_ = static_cast<std::uint64_t>(file_.status().st_size);
  if (!has_index) return;
  if (index.byte_order != format::kByteOrderMark || index.version != format::kVersion) {
    throw FormatError(
        fmt::format("{}: its snapshots are of another version or byte order", file_.path().native()));
  }
  index_ = index;
  side_ = index.newer();
  length_ = std::min(index.snapshots[side_].length, size_of_file_);
}

bool JointFile::turn_to_older() {
  if (!index_ || side_ != index_->newer() || index_->snapshots[1 - side_].number == 0) return false;
  side_ = 1 - side_;
  length_ = std::min(index_->snapshots[side_].length, size_of_file_);
  return true;
}

std::size_t JointFile::read_at(std::uint64_t offset, char* bytes, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const std::uint64_t at = offset + done;
    const std::size_t piece = index_ ? std::min(size - done, format::kStripe - at % format::kStripe) : size;
    file_.seek(index_ ? format::place_in_file(side_, at) : at);
    const std::size_t got = file_.read(bytes + done, piece);
    done += got;
    if (got < piece) break;
  }
  return done;
}

std::optional<JointFile::Part> JointFile::part_at(std::uint64_t offset) {
  if (offset >= length_) return std::nullopt;
  format::Header header{};
  if (read_at(offset, reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
      header.magic != format::kMagic || header.used < sizeof header ||
      header.used > std::min<std::uint64_t>(length_ - offset, kLargestRead))
    return std::nullopt;
  if (index_ && index_->unsaved_calls != 0 && offset == 0 && side_ == index_->newer()) {
    header.flags |= format::outgrew_file;
    header.unsaved_calls = index_->unsaved_calls - 1;
  }
  return Part{header, offset};
}

std::vector<JointFile::Part> JointFile::parts() {
  std::vector<Part> all;
  for (auto part = part_at(0); part; part = part_at(part->offset + part->header.used)) all.push_back(*part);
  return all;
}

std::optional<JointFile::Part> JointFile::part_of(int rank) {
  for (const Part& part : parts()) {
    if (part.header.rank == rank) return part;
  }
  return std::nullopt;
}

std::optional<std::string> JointFile::read(const Part& part) {
  std::string block(part.header.used, '\0');
  block.resize(read_at(part.offset, block.data(), block.size()));
  if (!index_) return block;
  if (block.size() != part.header.used || format::checksum_of_records(block) != part.header.checksum)
    return std::nullopt;
  format::Header header = part.header;
  header.checksum = 0;
  std::memcpy(block.data(), &header, sizeof header);
  return block;
}

void JointFile::mark_as_behind(Part part, std::uint64_t unsaved_calls) {
  if (!index_) return;
  if (part.offset == 0) {
    index_->unsaved_calls = unsaved_calls + 1;
    file_.seek(0);
    file_.write(format::bytes_of(*index_));
    return file_.close();
  }
  part.header.flags |= format::outgrew_file;
  part.header.unsaved_calls = unsaved_calls;
  // Blocks are made of whole cache lines, so no stripe ends inside one.
  const std::string_view header = format::bytes_of(part.header);
  for (std::uint64_t done = 0; done < header.size(); done += format::kRecordAlignment) {
    file_.seek(format::place_in_file(side_, part.offset + done));
    file_.write(header.substr(done, format::kRecordAlignment));
  }
  file_.close();
}

// A job overwrites the snapshot that is being read only if it writes twice meanwhile.
std::string JointFile::latest_block(const Path& path, std::optional<int> rank, std::uint64_t offset) {
  for (int tries = 0; tries < 3; ++tries) {
    JointFile file(path, O_RDONLY);
    do {
      auto part = file.part_at(offset);
      if (rank && (!part || part->header.rank != *rank)) part = file.part_of(*rank);
      if (auto block = part ? file.read(*part) : std::nullopt) return std::move(*block);
    } while (file.turn_to_older());
  }
  throw FormatError("damaged: its data is not whole");
}

}  // namespace taushim
