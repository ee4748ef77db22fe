#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "core/runtime/job/node_gathering.hpp"
#include "core/runtime/job/node_group.hpp"
#include "core/runtime/job/snapshots.hpp"

namespace taushim {

/// Keeps the snapshots of a node's ranks in one file. The ranks gather at the same moments, and the first to
/// come writes the blocks of all. A rank that does not come keeps the block that it had there.
class NodeSnapshots {
 public:
  NodeSnapshots(const LiveBlock& block, const Path& run, const NodeGroup& group, SnapshotPace& pace);

  /// Returns whether this rank's block is now in the node's file. If it leads and that file is not there, it
  /// first asks `may_make_file`.
  bool write(const std::function<bool()>& may_make_file) noexcept;
  /// The longest that it waits for the node's other ranks.
  static constexpr std::chrono::milliseconds kLongestWait{3000};

  [[nodiscard]] std::chrono::nanoseconds until_next() const;
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  bool contribute(const LocalSocket& leader, std::string_view own);
  bool lead(const NodeGathering& gathering, std::string own, const std::function<bool()>& may_make_file);

  const LiveBlock& block_;
  Path path_;
  std::uint64_t group_id_;
  int group_size_;
  SnapshotPace& pace_;
};

}  // namespace taushim
