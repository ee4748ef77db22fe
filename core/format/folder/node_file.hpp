#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

// The file that holds the live data of a node's ranks. Each rank has a slot in it, and writes only there. A
// slot has one lane if the rank maps it into memory, and two if the rank writes snapshots to them in turn.
// Lanes are interleaved in stripes, so each can grow without moving another. docs/formats.md has the layout.
namespace taushim {

namespace format {

constexpr std::array<char, 8> kNodeMagic = {'t', 'a', 'u', 'n', 'o', 'd', 'e', '\n'};

/// The start of a node's file. After it, each slot has a 64-bit counter. If that is not zero, the slot's
/// latest snapshot lacks one call fewer than it says. The counters come before the lanes, so that a rank can
/// write its own on a full disk, or under a limit on file sizes.
struct NodeIndex {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t byte_order;
  std::uint64_t run_id;
  std::uint32_t slots;
  std::uint32_t lanes_in_slot;
  std::uint64_t first_stripe;
  std::uint64_t stripe_size;
  std::uint64_t reserved;

  [[nodiscard]] bool is_mapped() const { return lanes_in_slot == 1; }
  [[nodiscard]] static std::uint64_t place_of_counter(std::uint32_t slot) {
    return sizeof(NodeIndex) + sizeof(std::uint64_t) * slot;
  }

  /// Calls `visit(place in the file, offset in the lane, size)` for each contiguous piece of a lane's bytes.
  template <class Visit>
  void for_each_piece(std::uint32_t lane, std::uint64_t from, std::uint64_t to, Visit visit) const {
    while (from < to) {
      const std::uint64_t stripe = from / stripe_size * slots * lanes_in_slot + lane;
      const std::uint64_t size = std::min(to - from, stripe_size - from % stripe_size);
      visit(first_stripe + stripe * stripe_size + from % stripe_size, from, size);
      from += size;
    }
  }
};
static_assert(sizeof(NodeIndex) == 56);

/// A snapshot has this in its header, so that a reader can tell whether it is whole.
std::uint32_t checksum_of_records(std::string_view block);

}  // namespace format

/// One rank's part of a node's file.
struct NodeSlot {
  Path path;
  format::NodeIndex index;
  std::uint32_t number = 0;

  /// Makes a new file and returns its first slot.
  static NodeSlot make_file(Path path, std::uint64_t run_id, std::uint32_t slots, bool is_mapped);

  /// Writes a whole block to the slot's first or second lane.
  void write(std::string_view block, std::uint32_t side = 0) const;
};

/// Writes a rank's snapshots. Each overwrites the older of two, so a kill leaves the other one whole.
class SnapshotWriter {
 public:
  explicit SnapshotWriter(NodeSlot slot) : slot_(std::move(slot)) {}

  void write(std::string block);
  /// Records how many calls the latest snapshot lacks, when no newer one can be written.
  void mark_as_behind(std::uint64_t unsaved_calls) { write_counter(unsaved_calls + 1); }

 private:
  void write_counter(std::uint64_t value);

  NodeSlot slot_;
  std::uint32_t next_side_ = 0;
  bool is_behind_ = false;
};

}  // namespace taushim
