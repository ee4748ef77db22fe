#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/runtime/record/recorder.hpp"
#include "core/summary/thread_activity.hpp"

namespace taushim::status {

/// TAUSHIM_HANG_AFTER. A thread that stays too long in a call, or in a loop of failed polls, says so once for
/// each calling place. The first rank to do so then gives the state of the whole job. The rank only notices
/// the wait; `taushim-helper` describes it.
class HangWatch {
 public:
  using Seconds = std::chrono::duration<double>;

  /// `symbol_timeout` is how long each description may spend on the names of places.
  HangWatch(Recorder& recorder, Path run, Seconds patience, std::chrono::microseconds symbol_timeout)
      : recorder_(recorder), run_(std::move(run)), patience_(patience), symbol_timeout_(symbol_timeout) {}

  /// Returns how long until it should look again.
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
  /// By function and calling place.
  std::set<std::pair<std::string, Frame>> said_;
  /// When the wait began that this rank last spoke of, until the job has been described.
  std::optional<double> stuck_since_;
};

}  // namespace taushim::status
