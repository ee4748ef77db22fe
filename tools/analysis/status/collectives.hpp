#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/analysis/status/job_state.hpp"

namespace taushim::status {

/// A collective that some rank waits in, and where the communicator's members stand. All are world ranks, in
/// order.
struct Collective {
  /// Those that are in a blocking call of it, by `CallKind::name`. More than one is a mismatch.
  std::map<std::string, std::vector<int>> inside;
  /// Those that have not entered it.
  std::vector<int> missing;
  /// Those that have left it, or have started it without blocking.
  std::vector<int> past;
  /// Members that have no data, or have freed the communicator.
  int unknown = 0;
};

/// A communicator's key, and the number of one of its collectives.
using CollectiveId = std::pair<std::uint64_t, std::uint64_t>;
using Collectives = std::map<CollectiveId, Collective>;

Collectives open_collectives(const JobState& job);

/// Null for a wait of another kind, or on an unknown communicator.
const Collective* collective_of(const Wait& wait, const Collectives& collectives);

}  // namespace taushim::status
