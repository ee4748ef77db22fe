#pragma once

#include "core/runtime/job/end/job_end.hpp"

namespace taushim {

/// Writes the trace that TAU_TRACE_FORMAT asks for, once this rank's data is sealed. If `is_collective`,
/// every rank of the job calls this, even one that does not trace; otherwise it does not communicate.
void write_job_trace(const JobEnd& job, bool is_collective) noexcept;

}  // namespace taushim
