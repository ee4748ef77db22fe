#pragma once

#include "core/runtime/job/end/job_end.hpp"
#include "core/runtime/messages/metadata_merge.hpp"

namespace taushim {

/// What the end of a job needs to know of this rank's node.
struct NodeFiles {
  /// Zero if unknown.
  int ranks_on_node = 0;
  /// A live file that only this rank uses; it may be empty.
  Path own_file;
  /// The live file of the rank's node, on the one rank that is to remove it.
  Path shared_file;
};

/// Seals the ranks' data into final files, and then removes the live ones. Rank 0 writes its own first. The
/// other ranks form ranges, and the first of each writes for it.
class FinalFiles {
 public:
  FinalFiles(JobEnd& job, std::string_view live_block, const NodeFiles& node) noexcept;

  /// With `merge`, only rank 0 keeps the pairs of metadata that all ranks share.
  void write(const std::optional<MetadataMerge>& merge) noexcept;
  /// As many ranks as the fullest node has, so that there are no more writers than nodes.
  [[nodiscard]] int range_length() const { return range_length_; }

 private:
  void write_rank_zero(const std::optional<MetadataMerge>& merge) noexcept;
  bool write_range() noexcept;
  bool write_alone() noexcept;

  JobEnd& job_;
  std::string_view live_block_;
  const NodeFiles& node_;
  std::uint64_t root_run_id_;
  /// With TAUSHIM_ALL_RANKS, this rank's folder may not be rank 0's. Rank 0 then writes for the whole job.
  bool shares_root_folder_;
  int range_length_;
  bool is_stored_ = false;
};

}  // namespace taushim
