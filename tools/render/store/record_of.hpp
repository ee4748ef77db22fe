#pragma once

#include "core/base/files.hpp"
#include "tools/analysis/store/run_record.hpp"
#include "tools/analysis/verdict/findings.hpp"

namespace taushim {

RunRecord record_of_finished_job(const JobSummary& job, const Diagnosis& diagnosis);

/// Reads all of the run's data, but not its trace. Throws.
RunRecord record_of_run(const Path& folder);

}  // namespace taushim
