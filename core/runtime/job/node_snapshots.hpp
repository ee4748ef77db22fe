#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "core/runtime/job/node_gathering.hpp"
#include "core/runtime/job/node_group.hpp"
#include "core/runtime/record/live_block.hpp"

namespace taushim {

/// Keeps the snapshots of a node's ranks in one file. The ranks gather at the same moments, and the first to
/// come replaces the file with the blocks of all. A rank that does not come keeps the block that it had
/// there.
class NodeSnapshots {
 public:
  NodeSnapshots(const LiveBlock& block, const Path& run, const NodeGroup& group,
                std::chrono::milliseconds least_interval);

  /// Returns whether this rank's block is now in the node's file. If it leads, it first asks `may_write`.
  bool write(const std::function<bool()>& may_write) noexcept;

  /// Makes this rank's block in the file say how many calls it lacks.
  void mark_as_behind() const noexcept;

  /// The least interval, doubled until a snapshot takes its leader under 1% of a core.
  [[nodiscard]] std::chrono::milliseconds interval() const { return interval_; }
  /// Doubles the interval until it is `least` or more.
  void space_out(std::chrono::nanoseconds least);
  [[nodiscard]] std::chrono::nanoseconds until_next() const;
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  bool contribute(const LocalSocket& leader, std::string_view own);
  void lead(const NodeGathering& gathering, std::string_view own, std::uint64_t cpu_before);

  const LiveBlock& block_;
  Path path_;
  std::uint64_t group_id_;
  int group_size_;
  std::chrono::milliseconds least_interval_;
  std::chrono::milliseconds interval_;
};

}  // namespace taushim
