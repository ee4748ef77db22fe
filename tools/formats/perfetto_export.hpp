#pragma once

#include "core/base/output.hpp"
#include "tools/analysis/trace/excerpt.hpp"

namespace taushim::trace {

/// Perfetto's protobuf format. Times are nanoseconds since `Trace::start`.
void write_perfetto(Excerpt& excerpt, Output& out);

}  // namespace taushim::trace
