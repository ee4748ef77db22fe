#pragma once

#include <set>
#include <string>

#include "core/base/files.hpp"
#include "core/tau/event_table.hpp"
#include "tools/trace/excerpt.hpp"
#include "tools/trace/record_merge.hpp"

namespace taushim::trace {

/// A warning for each kind of value that TAU's fields could not hold.
using TauWarnings = std::set<std::string>;

/// Writes `tautrace.N.0.T.trc` and `events.N.edf`.
void write_tau_traces(Excerpt& excerpt, const Path& folder, tau::RecordLayout layout, TauWarnings& warnings);

/// The same records, for a merge. The sources refer to all three arguments.
RecordSources tau_records_of(Excerpt& excerpt, tau::EventTable& table, TauWarnings& warnings);

}  // namespace taushim::trace
