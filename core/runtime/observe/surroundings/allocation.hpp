#pragma once

#include "core/base/environment.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// The batch job, and what it was given as far as its variables tell: `Allocated CPUs` and so on, for the
/// whole job.
Metadata batch_job_metadata(const Environment& environment);

/// The limits of the process and of its control group, and the layout of the host's CPUs.
Metadata limits_and_topology();

}  // namespace taushim
