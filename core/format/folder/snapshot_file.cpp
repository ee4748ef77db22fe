#include "core/format/folder/snapshot_file.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <cstring>
#include <system_error>

#include "core/base/output.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {

std::uint32_t format::checksum_of_records(std::string_view block) {
  block.remove_prefix(sizeof(Header));
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(block.data()), block.size()));
}

SnapshotWriter::SnapshotWriter(Path path, std::uint64_t run_id)
    : path_(std::move(path)),
      index_{format::kSnapshotMagic, format::kVersion, format::kByteOrderMark, run_id} {
  try {
    file_.emplace(path_, O_RDWR);
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) return;
    throw;
  }
  format::SnapshotIndex found{};
  if (file_->read(reinterpret_cast<char*>(&found), sizeof found) != sizeof found ||
      found.magic != index_.magic || found.run_id != run_id) {
    file_.reset();
    return;
  }
  index_ = found;
  side_ = 1 - index_.newer();
}

SnapshotWriter::~SnapshotWriter() {
  if (!draft_.empty()) files::unlink(draft_);
}

void SnapshotWriter::add(std::string block) {
  if (!file_) file_.emplace(draft_ = draft_of(path_), O_WRONLY | O_CREAT | O_TRUNC);
  const std::uint32_t checksum = format::checksum_of_records(block);
  std::memcpy(block.data() + offsetof(format::Header, checksum), &checksum, sizeof checksum);
  for (std::string_view rest = block; !rest.empty();) {
    const std::string_view piece = rest.substr(0, format::kStripe - length_ % format::kStripe);
    file_->seek(format::place_in_file(side_, length_));
    file_->write(piece);
    length_ += piece.size();
    rest.remove_prefix(piece.size());
  }
}

void SnapshotWriter::finish() {
  index_.snapshots[side_] = {index_.snapshots[index_.newer()].number + 1, length_};
  index_.unsaved_calls = 0;
  file_->seek(0);
  file_->write(format::bytes_of(index_));
  file_->close();
  if (!draft_.empty() && files::rename(draft_, path_) != 0) throw_file_error("write", path_);
  draft_.clear();
}

}  // namespace taushim
