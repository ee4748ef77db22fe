#pragma once

#include "core/runtime/job/end/job_end.hpp"

namespace taushim {

/// Fills `job.symbols`. Rank 0 looks up each address once for the whole job, and its data keeps the names.
void resolve_job_symbols(JobEnd& job) noexcept;

}  // namespace taushim
