#pragma once

#include "core/format/trace/trace.hpp"
#include "tools/analysis/verdict/findings.hpp"
#include "tools/analysis/waits/trace_analysis.hpp"

namespace taushim {

/// Turns the analysis of `trace` into wait states, with its sites renumbered by `index`.
WaitStates wait_states_of(TraceAnalysis analysis, const trace::Trace& trace, SiteIndex& index);

/// Streams a trace and finds who waited for whom. Sites get their numbers from `index`. It stops where the
/// first thread's events were cut short, since past that point the late rank may be unknown.
WaitStates traced_waits(const trace::Trace& trace, SiteIndex& index);

/// What traced waits add to a diagnosis.
TraceEvidence evidence_of(const WaitStates& states, const SiteIndex& index);

}  // namespace taushim
