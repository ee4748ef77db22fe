#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/analysis/status/job_state.hpp"

namespace taushim::status {

/// How some members called a collective.
struct CollectiveCall {
  /// `CallKind::name`
  std::string function;
  Arguments arguments;
  auto operator<=>(const CollectiveCall&) const = default;
};

enum class Mismatch : std::uint8_t { none, function, root, size };

/// A collective that some rank waits in, and how far each member has got. The lists are sorted world ranks.
struct Collective {
  /// Ranks inside a blocking call of it, by `CallKind::name`. More than one name means a mismatch.
  std::map<std::string, std::vector<int>> inside;
  /// Ranks that have not entered it.
  std::vector<int> missing;
  /// Ranks that have left it, or have started it without blocking.
  std::vector<int> past;
  /// Members that have no data, or have freed the communicator.
  int unknown = 0;
  struct Callers {
    std::vector<int> ranks;
    /// Where the first of them called it.
    Place place;
  };
  /// The ranks inside, and those that have left it and made no blocking call since.
  std::map<CollectiveCall, Callers> calls;

  [[nodiscard]] Mismatch mismatch() const;
};

/// A communicator's key, and the number of one of its collectives.
using CollectiveId = std::pair<std::uint64_t, std::uint64_t>;
using Collectives = std::map<CollectiveId, Collective>;

Collectives open_collectives(const JobState& job);

/// Null for a wait of another kind, or on an unknown communicator.
const Collective* collective_of(const Wait& wait, const Collectives& collectives);

}  // namespace taushim::status
