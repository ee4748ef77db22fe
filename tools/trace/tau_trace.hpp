#pragma once

#include "tools/trace/tau_files.hpp"
#include "tools/trace/trace.hpp"

namespace taushim::trace {

/// Reads the files to their end. Broken nesting and order of time are mended, and listed among the faults.
Trace trace_of(TauTraces& files);

}  // namespace taushim::trace
