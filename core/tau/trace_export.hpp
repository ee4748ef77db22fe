#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/base/files.hpp"
#include "core/data/rank_data.hpp"
#include "core/settings/settings.hpp"

namespace taushim::tau {

/// Writes a rank's `tautrace.N.0.T.trc` and `events.N.edf` into `folder`, from its journals in `run`.
/// Returns a warning for each kind of value that TAU's fields could not hold, and for a trace cut short.
std::set<std::string> export_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                                   const Path& run, const Path& folder);

}  // namespace taushim::tau
