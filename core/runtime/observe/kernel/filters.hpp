#pragma once

#include "core/summary/job_requests.hpp"

namespace taushim {

/// Whether a seccomp filter might kill the process for this call. Filters cannot be inspected, but a helper
/// process inherits them, so it tries the call first.
bool filter_may_kill(RiskyCall call);

}  // namespace taushim
