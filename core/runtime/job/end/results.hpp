#pragma once

#include "core/runtime/job/end/final_files.hpp"
#include "core/runtime/job/end/job_end.hpp"

namespace taushim {

/// The application's changes to metadata, made through the API.
struct MetadataChanges {
  /// These override the live block's values for the same keys.
  Metadata pairs;
  std::optional<MetadataMerge> early_merge;
};

/// Whether results have been written before. With sessions, MPI may end more than once.
enum class Writing : std::uint8_t {
  first,
  again,
  after_merge,  ///< The ranks have merged before. A rank that is now alone leaves the joint files unchanged.
};

/// Turns a rank's finished live block into all of its results. `job.data` must hold the rank, the size
/// of the job and the run id; this fills in the rest, and `job.symbols`.
void write_results(JobEnd job, std::string_view live_block, const MetadataChanges& changes, Writing writing,
                   const NodeFiles& node) noexcept;

}  // namespace taushim
