#pragma once

#include <string>
#include <vector>

#include "core/status/collectives.hpp"

namespace taushim::status {

/// Ranks must all have waited together for this long before anything is made of a cycle.
constexpr double kSettledSeconds = 2;

/// Ranks that wait for each other, and for nobody who could help.
struct Cycle {
  std::vector<int> ranks;
  /// One way round: each waits for the next, and the last for the first.
  std::vector<int> path;
  /// How long all of them are known to have waited at once.
  double seconds = 0;
  /// What may yet end the wait. A cycle without one is a deadlock.
  std::string doubt;
};

struct Diagnosis {
  Collectives collectives;
  std::vector<Cycle> cycles;
  /// The ranks that others wait for, and that do not wait themselves.
  std::vector<int> waited_for;
  /// A cycle too young to tell from chance, since ranks are not all seen at the same instant.
  bool has_young_cycle = false;

  [[nodiscard]] bool has_deadlock() const;
};

/// What is not known counts as able to go on, so that a slow job is never called deadlocked.
Diagnosis diagnose(const JobState& job);

}  // namespace taushim::status
