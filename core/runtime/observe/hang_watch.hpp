#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/runtime/record/recorder.hpp"
#include "core/summary/thread_activity.hpp"

namespace taushim::status {

/// Implements TAUSHIM_HANG_AFTER. It reports a thread that stays too long in a call or in a loop of failed
/// polls, once for each call site. The first rank to report also prints the state of the whole job. The rank
/// only notices the wait; `taushim-helper` describes it.
class HangWatch {
 public:
  using Seconds = std::chrono::duration<double>;

  /// `symbol_timeout` is how long each description may spend finding symbol names.
  HangWatch(Recorder& recorder, Path run, Seconds patience, std::chrono::microseconds symbol_timeout)
      : recorder_(recorder), run_(std::move(run)), patience_(patience), symbol_timeout_(symbol_timeout) {}

  /// Checks the rank's threads, and returns the delay until the next check.
  Seconds look();

 private:
  template <class Request>
  bool say_answer_to(Request request, std::chrono::milliseconds patience) const;
  void describe_job(int rank, int world_size, double stuck_since) const;

  Recorder& recorder_;
  Path run_;
  Seconds patience_;
  std::chrono::microseconds symbol_timeout_;
  std::optional<std::vector<ThreadActivity>> earlier_;
  /// The waits already reported, by function and calling place.
  std::set<std::pair<std::string, Frame>> said_;
  /// The start of the wait that this rank last reported, until the job has been described.
  std::optional<double> stuck_since_;
};

}  // namespace taushim::status
