#pragma once

#include "core/base/output.hpp"
#include "tools/formats/trace_source.hpp"

// What `trace dump` and `trace check` do. Each says its warnings on standard error.
namespace taushim::trace {

/// A run's events, or TAU's records as `tau_convert -dumpname` lists them.
void dump(Input& input, const Cut& cut, Output& out);

/// Returns whether the trace is sound. A receive may precede its send by `tolerance`.
bool check(Input& input, Nanoseconds tolerance, Output& out);

}  // namespace taushim::trace
