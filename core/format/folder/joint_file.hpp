#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/folder/snapshot_file.hpp"
#include "core/format/records.hpp"

namespace taushim {

/// An open file that holds the blocks of one or more ranks, end to end. In a file of snapshots, it is the
/// newer.
class JointFile {
 public:
  struct Part {
    format::Header header;
    std::uint64_t offset;
  };

  /// As for `File`.
  JointFile(Path path, int flags);

  /// Nothing unless a whole block begins there.
  std::optional<Part> part_at(std::uint64_t offset);
  /// Up to the first that is not whole.
  std::vector<Part> parts();
  std::optional<Part> part_of(int rank);

  /// Nothing for a snapshot's block that has been overwritten in part.
  std::optional<std::string> read(const Part& part);
  /// Makes a part of the newer snapshot say how many calls it lacks, and closes the file.
  void mark_as_behind(Part part, std::uint64_t unsaved_calls);

  /// Turns from the newer snapshot to the older. False if there is none.
  bool turn_to_older();

  /// The latest whole block of `rank`, or without one of the first rank, in a file that its job may be
  /// writing. It is looked for at `offset` first. Throws FormatError if there is none.
  static std::string latest_block(const Path& path, std::optional<int> rank = {}, std::uint64_t offset = 0);

 private:
  std::size_t read_at(std::uint64_t offset, char* bytes, std::size_t size);

  File file_;
  std::uint64_t size_of_file_ = 0;
  std::uint64_t length_ = 0;
  std::optional<format::SnapshotIndex> index_;
  std::size_t side_ = 0;
};

}  // namespace taushim
