#pragma once

#include <span>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim::status {

enum class Activity : std::uint8_t {
  computing,
  in_call,
  polling,
  finalizing,  ///< Past its last communication in MPI_Finalize.
};

/// What a thread was doing at one moment. A rank watches its own threads for a hang with this, and
/// `taushim status` builds on it.
struct ThreadActivity {
  std::uint32_t thread = 0;
  Activity activity = Activity::computing;
  /// The call that the thread is in or polls with, or its last call if it is computing. Zero for none.
  std::uint32_t site = 0;
  /// The application's innermost open timer, or zero.
  std::uint32_t timer_site = 0;
  /// When the activity began, in seconds since the Unix epoch, and how long it has lasted.
  double since = 0;
  double seconds = 0;
  /// The latest call was a poll, so only a second reading can tell whether the thread still polls.
  bool may_be_polling = false;
  std::uint64_t failed_polls = 0;
  std::uint64_t good_polls = 0;
};

/// The activity of each live thread at `now`, which must not be before the rank's last known time. `earlier`
/// is the result for the same rank some seconds before, or empty.
std::vector<ThreadActivity> activities_of(const RankData& data, Ticks now,
                                          std::span<const ThreadActivity> earlier);

}  // namespace taushim::status
