#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/base/environment.hpp"
#include "core/format/folder/node_file.hpp"
#include "core/runtime/job/start/run_folder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// How many ranks the launcher says that the job has; zero if it does not say.
int ranks_of_launch(const Environment& environment);

/// How many of the job's ranks the launcher says that this node has; zero if it does not say. A wrong number
/// costs only time.
int ranks_on_node(const Environment& environment);

/// Ranks of one node that found the run's folder together. They share a signature and a live file.
struct NodeGroup {
  /// The `own_id` of the rank that signed for them.
  std::uint64_t id = 0;
  int size = 0;
  /// The text of the run's launch file, so that only that rank reads it.
  std::string launch_file;
  /// This rank's part of the live file. Nothing if the file could not be made.
  std::optional<NodeSlot> slot;
};

/// A rank's part in the roll call, in which one rank acts for each node. If anything fails on the node, the
/// rank acts as a node of its own. Two rules keep that safe:
///
/// - No rank is in two signatures. One that cannot tell whether it was counted signs for no ranks.
/// - A rank that may have been counted never concludes by itself that the roll was short.
class NodeRollCall {
 public:
  /// Gathers about `expected` ranks. One of them calls `make_parent` to get the request's parent, then calls
  /// `find_run_folder`, and makes the node's live file.
  RunFolder find_folder(SharedFiles& files, FolderRequest request, const std::function<Path()>& make_parent,
                        int expected, LiveMode live);

  /// As `RollCall::take`, which only one rank of the group calls. `roll` is null if this rank has none.
  RollCall::Result take(RollCall* roll, int rank, int world_size) noexcept;

  /// For a rank that turns out to be a job of its own, and so takes another folder.
  void leave() noexcept;

  /// Nothing for a rank that is a node of its own.
  [[nodiscard]] const std::optional<NodeGroup>& group() const { return group_; }
  /// The node's live file if this rank has made it, and otherwise an empty path.
  [[nodiscard]] Path file_made_here() const {
    return is_signer_ && group_->slot ? group_->slot->path : Path();
  }

 private:
  std::optional<NodeGroup> group_;
  bool is_signer_ = false;
  /// A leader let this rank in, and then did not say what became of the signature.
  bool is_in_doubt_ = false;
};

}  // namespace taushim
