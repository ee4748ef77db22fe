#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/files.hpp"

// A file that is brought up to date in place, so that a snapshot costs a file server no new file. It holds
// two snapshots, and each new one overwrites the older. A rank that is killed meanwhile leaves the other
// whole. docs/formats.md describes the layout.
namespace taushim {

namespace format {

constexpr std::array<char, 8> kSnapshotMagic = {'t', 'a', 'u', 's', 'n', 'a', 'p', '\n'};

struct SnapshotIndex {
  struct Snapshot {
    /// From 1; zero if there is none.
    std::uint64_t number;
    std::uint64_t length;
  };

  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t byte_order;
  std::uint64_t run_id;
  std::array<Snapshot, 2> snapshots;
  /// Unless zero, the newer snapshot's first block lacks this many calls less one. It is here since a limit
  /// on the size of files may keep a rank from reaching that block's header.
  std::uint64_t unsaved_calls;

  [[nodiscard]] std::size_t newer() const { return snapshots[1].number > snapshots[0].number ? 1 : 0; }
};
static_assert(sizeof(SnapshotIndex) == 64);

/// After the index the two snapshots take turns, a stripe at a time. So each can grow without moving the
/// other.
constexpr std::uint64_t kStripe = std::uint64_t{64} << 10;
constexpr std::uint64_t place_in_file(std::size_t snapshot, std::uint64_t offset) {
  return 4096 + (offset / kStripe * 2 + snapshot) * kStripe + offset % kStripe;
}

/// What a snapshot's block has in its header, by which a reader tells that it is whole.
std::uint32_t checksum_of_records(std::string_view block);

}  // namespace format

/// Writes one snapshot: the blocks of one or more ranks.
class SnapshotWriter {
 public:
  SnapshotWriter(Path path, std::uint64_t run_id);
  SnapshotWriter(const SnapshotWriter&) = delete;
  SnapshotWriter& operator=(const SnapshotWriter&) = delete;
  ~SnapshotWriter();

  /// Whether the path has no such file of this run, so that `add` will make one.
  [[nodiscard]] bool is_new() const { return index_.snapshots[index_.newer()].number == 0; }
  void add(std::string block);
  /// Until then readers see the earlier snapshot.
  void finish();

 private:
  Path path_;
  Path draft_;
  std::optional<File> file_;
  format::SnapshotIndex index_;
  std::size_t side_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace taushim
