#pragma once

#include <vector>

#include "core/format/trace/trace.hpp"
#include "core/settings/settings.hpp"
#include "tools/analysis/run/run.hpp"

namespace taushim::trace {

/// The settings that a rank ran with, as far as its metadata tells.
Settings settings_of(const RankData& rank);

/// Whether the rank kept a journal, as it does with TAU_TRACE=1.
bool is_traced(const RankData& rank);

/// The journals of `ranks`, which must have data. Ranks that were not traced get no location.
/// `Trace::metadata_of` refers to `run`.
Trace trace_of(Run& run, const std::vector<int>& ranks);

inline Trace trace_of(Run& run) { return trace_of(run, run.ranks()); }

}  // namespace taushim::trace
