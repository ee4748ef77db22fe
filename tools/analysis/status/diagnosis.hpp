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
    file_busy,           ///< A collective call on a file may be waiting for the file system.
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

/// A receive in a cycle, and a message for its rank that it does not match.
struct UnmatchedMessage {
  int receiver = 0;
  CallState receive_call;
  Wait receive;
  /// The send may also be one that is still blocked.
  EndedCall send;
};

struct Diagnosis {
  Collectives collectives;
  std::vector<Cycle> cycles;
  /// The ranks that others wait for, and that do not wait themselves.
  std::vector<int> waited_for;
  /// True if a cycle is too recent to trust, since the ranks' data are not all from the same instant.
  bool has_young_cycle = false;
  std::vector<UnmatchedMessage> unmatched;
  /// Ranks that would be deadlocked if their polls were waits, and whose polls have long found nothing.
  std::vector<int> polling_in_vain;
  /// Ranks whose threads all wait for one another, outside MPI.
  std::vector<int> locked;
  /// True if a rank has done so only for a short time.
  bool may_be_locked = false;

  [[nodiscard]] bool has_deadlock() const;
};

/// A loop of polls may have a time-out of its own, but seldom a longer one.
constexpr double kVainPollingSeconds = 120;

/// A rank whose state is unknown is assumed to make progress, so a slow job is never called deadlocked.
Diagnosis diagnose(const JobState& job);

}  // namespace taushim::status
