#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/base/environment.hpp"
#include "core/base/fields.hpp"
#include "core/runtime/job/run_folder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// How many ranks the launcher says that the job has; zero if it does not say.
int ranks_of_launch(const Environment& environment);

/// How many of the job's ranks the launcher says that this node has; zero if it does not say. A wrong number
/// costs only time.
int ranks_on_node(const Environment& environment);

/// Whether the settings ask for TAU's files for each rank. If not, our own files go by node.
inline bool needs_file_per_rank(const Settings& settings) {
  return settings.trace || (settings.profile && settings.profile_format == ProfileFormat::profile);
}

/// Ranks of one node that found the run's folder together, and that share a signature and a live file.
struct NodeGroup {
  /// The `own_id` of the rank that signed for them.
  std::uint64_t id = 0;
  int size = 0;
  /// What that rank learnt from the file system, so that the others need not ask.
  std::string launch_file;
  bool is_safe_to_map = false;
};
TAUSHIM_FIELDS(NodeGroup, id, size, launch_file, is_safe_to_map)

/// A rank's part in a roll call that is held by node. Whatever fails on the node, the rank does for itself
/// what it would do without this. Two rules keep that safe:
///
/// - No rank is in two signatures. One that cannot tell whether it was counted signs for no ranks.
/// - A rank that may have been counted never concludes by itself that the roll was short.
class NodeRollCall {
 public:
  /// As `find_run_folder`, which only one of about `expected` ranks calls. That rank first has `make_parent`
  /// fill in the fields of the request's parent and make it.
  RunFolder find_folder(SharedFiles& files, FolderRequest request, const std::function<Path()>& make_parent,
                        int expected);

  /// As `RollCall::take`, which only one rank of the group calls. `roll` is null if this rank has none.
  RollCall::Verdict take(RollCall* roll, int rank, int world_size) noexcept;

  /// Nothing for a rank that is by itself.
  [[nodiscard]] const std::optional<NodeGroup>& group() const { return group_; }
  /// Whether this is the rank that signed for the group.
  [[nodiscard]] bool is_signer() const { return is_signer_; }

 private:
  std::optional<NodeGroup> group_;
  bool is_signer_ = false;
  /// A leader let this rank in, and then did not say what became of the signature.
  bool is_in_doubt_ = false;
};

}  // namespace taushim
