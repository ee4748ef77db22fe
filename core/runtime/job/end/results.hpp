#pragma once

#include "core/runtime/job/end/final_files.hpp"
#include "core/runtime/job/end/job_end.hpp"

namespace taushim {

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

/// Turns a rank's finished live block into all of its results. It fills in `job.data` and `job.symbols`.
void write_results(JobEnd job, std::string_view live_block, const MetadataChanges& changes, Writing writing,
                   const NodeFiles& node) noexcept;

}  // namespace taushim
