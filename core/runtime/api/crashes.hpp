#pragma once

#include "core/runtime/job/process_measurement.hpp"
#include "shim/backend.h"

namespace taushim {

/// Makes a crash tell `measurement` where it happened.
///
/// Open MPI, UCX and the runtimes of Fortran have handlers that print a backtrace and then call `raise`. So a
/// stand-in for that, with those for `abort` and `assert`, sees most crashes with no handler of ours.
/// TAUSHIM_CRASH_SITE adds one for the rest.
void watch_for_crashes(const taushim_host& host, ProcessMeasurement& measurement) noexcept;

}  // namespace taushim
