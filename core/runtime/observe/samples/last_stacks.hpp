#pragma once

#include <map>
#include <vector>

#include "core/runtime/observe/samples/stack_reader.hpp"
#include "core/runtime/observe/thread_accounts.hpp"

namespace taushim {

/// Keeps `format::Stack` records of where the application's threads are now. A running thread is known from
/// its samples, and a thread that has had none for a while is looked at in its sleep. Only the observer's
/// thread uses this.
class LastStacks {
 public:
  LastStacks(Recorder& recorder, StackReader& stacks) : recorder_(recorder), stacks_(stacks) {}

  /// `time_ns` is on the monotonic clock.
  void note_sample(pid_t thread, const StackReader::Stack& stack, std::uint64_t time_ns);
  /// Call this at each poll. `now` is in seconds into the run.
  void update(ThreadAccounts& threads, double now);
  /// The thread is about to end the process, and holds still meanwhile.
  void note_departure(pid_t thread, bool is_main, const Registers& registers);

 private:
  struct Sighting {
    /// It lacks only `threads`.
    format::Stack stack{};
    bool was_sampled = false;
    /// Whether a whole stack has shown who started the thread.
    bool knows_origin = false;
    /// When the thread was last sampled or examined, and when it last ran.
    double seen = 0;
    double ran = 0;
    bool has_run_since_seen = true;
  };

  void examine(pid_t thread, Sighting& sighting, ThreadAccounts& threads);
  void publish(pid_t main_id);
  void write(std::size_t slot, const format::Stack& stack);

  Recorder& recorder_;
  StackReader& stacks_;
  std::map<pid_t, Sighting> sightings_;
  std::vector<format::Stack*> records_;
  format::Stack* departure_ = nullptr;
};

}  // namespace taushim
