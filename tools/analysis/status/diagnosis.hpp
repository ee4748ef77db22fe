#pragma once

#include <string>
#include <vector>

#include "core/summary/job_requests.hpp"
#include "tools/analysis/status/collectives.hpp"

namespace taushim::status {

/// A reason why a wait may end after all.
struct Doubt {
  enum class Kind : std::uint8_t {
    dropped_records,     ///< `rank` could not record everything.
    other_thread,        ///< Another thread of `rank` may yet call MPI.
    large_send,          ///< `rank` may be sending a large message that `peer` has a receive for.
    large_arrival,       ///< A message of up to `bytes` may be on its way to `rank`.
    undelivered,         ///< `messages` with `bytes` in all were sent to `rank` and have not arrived.
    collective_running,  ///< Its members may still be exchanging messages.
  };

  Kind kind = Kind::collective_running;
  int rank = 0;
  int peer = 0;
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
};

/// Ranks that wait for each other, and for no rank that can still make progress.
struct Cycle {
  std::vector<int> ranks;
  /// One loop through the ranks: each waits for the next, and the last for the first.
  std::vector<int> path;
  /// How long all of them are known to have waited at once.
  double seconds = 0;
  /// What may yet end the wait. A cycle without one is a deadlock.
  std::optional<Doubt> doubt;
};

struct Diagnosis {
  Collectives collectives;
  std::vector<Cycle> cycles;
  /// The ranks that others wait for, and that do not wait themselves.
  std::vector<int> waited_for;
  /// True if a cycle is too recent to trust, since the ranks' data are not all from the same instant.
  bool has_young_cycle = false;

  [[nodiscard]] bool has_deadlock() const;
};

/// A rank whose state is unknown is assumed to make progress, so a slow job is never called deadlocked.
Diagnosis diagnose(const JobState& job);

}  // namespace taushim::status
