#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/format/trace/event.hpp"
#include "tools/analysis/trace/spool.hpp"
#include "tools/analysis/waits/roster.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// A position in a thread's sequence of steps. A step is one MPI call, or the computing between two calls.
struct PathPoint {
  /// `kUnknownRank` for none.
  int rank = kUnknownRank;
  /// The thread's index among all threads that the analysing process replays.
  std::uint32_t location = 0;
  /// The number of steps before this point.
  std::uint64_t steps = 0;
};
TAUSHIM_FIELDS(PathPoint, rank, location, steps)

/// Finds the longest chain of computing and transfer that leads to the end of a run. A call that waited
/// continues the chain of the rank that it waited for. The chain can only be followed from its end, so the
/// steps of this process's threads are put aside in a spool, and memory does not grow with the trace.
class CriticalPath {
 public:
  explicit CriticalPath(std::size_t locations) : threads_(locations) {}

  [[nodiscard]] std::uint64_t steps_of(std::uint32_t location) const { return threads_[location].steps; }
  /// Adds what the thread has just done.
  void extend(std::uint32_t location, std::uint32_t site, bool in_mpi, trace::Nanoseconds length);
  /// Leaves out all that the thread has done so far.
  void begin_anew(std::uint32_t location) { threads_[location].first_step = threads_[location].steps; }
  /// Records that the step before `point` waited for `cause`, and lasted only `length` after that.
  void redirect(const PathPoint& point, const PathPoint& cause, trace::Nanoseconds length);

  /// Follows the chain back from `end`, which is the same on all processes, and gives the part on this one's
  /// ranks. Nothing may be added afterwards.
  std::vector<CriticalStep> follow(PathPoint end, const Roster& roster, Team& team);
  /// The error that kept steps out of the spool, or empty. After an error the chain cannot be followed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct Step {
    /// Twice the site's number, plus 1 if the step is inside MPI.
    std::uint64_t activity = 0;
    trace::Nanoseconds length = 0;
  };
  struct Redirection {
    std::uint64_t step = 0;
    trace::Nanoseconds length = 0;
    PathPoint cause;
    bool operator<(const Redirection& other) const { return step < other.step; }
  };
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  struct Thread {
    std::uint64_t steps = 0;
    std::uint64_t first_step = 0;
    /// Encoded, and not yet in the spool. A redirection may refer to a step in an earlier block.
    std::string new_steps;
    std::string new_redirections;
    /// Each block begins with the extent of the one before it.
    Extent last_block;
    /// While the chain is followed backwards: the current block's steps, and a max-heap of redirections.
    std::vector<Step> block;
    std::vector<Redirection> redirections;
  };

  void put_aside(Thread& thread);
  void write_blocks();
  void step_back_to(Thread& thread, std::uint64_t steps);
  PathPoint follow_thread(const PathPoint& from);

  std::vector<Thread> threads_;
  trace::Spool spool_{std::size_t{1} << 20};
  /// Blocks are small, so many go to the spool at once.
  std::string unwritten_;
  std::uint64_t written_ = 0;
  std::string failure_;
  /// By rank and activity.
  std::unordered_map<std::uint64_t, trace::Nanoseconds> lengths_;
};

}  // namespace taushim
