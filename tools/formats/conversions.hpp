#pragma once

#include <string>

#include "core/base/output.hpp"
#include "core/settings/settings.hpp"
#include "tools/formats/trace_source.hpp"

// From a run or from TAU's files to another form of trace. Each says its warnings on standard error.
namespace taushim::trace {

/// One trace in TAU's format, and its event table.
void merge(Input& input, const Cut& cut, TraceLayout layout, Output& records, Output& table);

struct Conversion {
  TraceFormat format = TraceFormat::tau;
  /// If unset, the run's own layout is used, or else the host's.
  std::optional<TraceLayout> layout;
  /// Empty for the usual name in the run's folder, or here for TAU's files.
  Path output;
  /// Whether to say nothing but warnings.
  bool is_quiet = false;
};

void convert(Input& input, const Cut& cut, const Conversion& conversion);

}  // namespace taushim::trace
