#pragma once

#include <string>

#include "core/base/output.hpp"
#include "core/settings/settings.hpp"
#include "tools/trace/input.hpp"

// What the trace commands do. Each says its warnings on standard error.
namespace taushim::trace {

/// A run's events, or TAU's records as `tau_convert -dumpname` lists them.
void dump(Input& input, const Cut& cut, Output& out);

/// One trace in TAU's format, and its event table.
void merge(Input& input, const Cut& cut, TraceLayout layout, Output& records, Output& table);

/// Returns whether the trace is sound. A receive may precede its send by `tolerance`.
bool check(Input& input, Nanoseconds tolerance, Output& out);

struct Conversion {
  TraceFormat format = TraceFormat::tau;
  TraceLayout layout = TraceLayout::native;
  /// Empty for the usual name in the run's folder, or here for TAU's files.
  Path output;
  /// Whether to say nothing but warnings.
  bool is_quiet = false;
};

void convert(Input& input, const Cut& cut, const Conversion& conversion);

}  // namespace taushim::trace
