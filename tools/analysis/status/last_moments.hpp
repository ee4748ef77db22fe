#pragma once

#include "tools/analysis/status/rank_state.hpp"

namespace taushim::status {

/// Adds what tells how a rank ends: its stacks, its departure, its memory and limits, and its usual pace.
void add_last_moments(RankState& rank, const RankData& data, StackNames& names);

}  // namespace taushim::status
