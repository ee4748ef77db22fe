#pragma once

#include "core/format/trace/trace.hpp"
#include "tools/formats/tau/trace_files.hpp"

namespace taushim::trace {

/// Reads the files to their end. Broken nesting and order of time are mended, and listed among the faults.
Trace trace_of(TauTraces& files);

}  // namespace taushim::trace
