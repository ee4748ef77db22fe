#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/runtime/job/destinations.hpp"
#include "core/runtime/messages/metadata_merge.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/runtime/messages/transport.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// The settings that involve communication; rank 0's hold for the job.
struct JobPlan {
  bool merge_metadata = false;
  bool merged_profile = false;
  bool trace = false;
  /// Where TAU's files do not grow in number with the ranks, ours do not either.
  bool joint_data_file = false;
};

/// What the end of a job needs to know of this rank's node.
struct NodeFiles {
  /// Zero if unknown.
  int ranks_on_node = 0;
  /// Whether the rank may have a live file of its own.
  bool has_own_file = true;
  /// Set on one rank of a `NodeGroup`, which removes the group's live file once all ranks have final ones.
  std::optional<std::uint64_t> group_to_clear;
};

/// What the application has done about metadata.
struct MetadataChanges {
  /// These replace the live block's.
  Metadata pairs;
  std::optional<MetadataMerge> early_merge;
};

/// With sessions, MPI may end more than once.
enum class Writing : std::uint8_t {
  first,
  again,
  after_merge,  ///< A rank that is alone now leaves the files of the whole job as they are.
};

/// Turns a rank's finished live block into all of its results. Collective over `peers`, which is the
/// whole job or this rank alone. No failure, here or on another rank, skips a step of the communication.
void write_results(std::string_view live_block, const MetadataChanges& changes, const Settings& settings,
                   const Destinations& destinations, Transport& peers, Notices& notices, Writing writing,
                   const NodeFiles& node) noexcept;

}  // namespace taushim
