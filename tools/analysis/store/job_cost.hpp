#pragma once

#include "tools/analysis/store/run_record.hpp"
#include "tools/analysis/verdict/findings.hpp"

namespace taushim {

/// The figures of a job's record. The caller adds its ending and its causes, which need words.
RunRecord figures_of_record(const JobSummary& job, const Diagnosis& diagnosis);

/// What following the finding's advice would save. Its words are left empty.
RunCause gain_of(const Finding& finding);

}  // namespace taushim
