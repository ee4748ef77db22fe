#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/record/recorder.hpp"
#include "core/status/rank_state.hpp"

namespace taushim::status {

/// TAUSHIM_HANG_AFTER. A thread that stays too long in a call, or in a loop of failed polls, says so once for
/// each calling place. The first rank to do so then gives the state of the whole job.
class HangWatch {
 public:
  using Seconds = std::chrono::duration<double>;

  HangWatch(Recorder& recorder, Path run, Seconds patience, FindNames find_names)
      : recorder_(recorder), run_(std::move(run)), patience_(patience), find_names_(std::move(find_names)) {}

  /// Returns how long until it should look again.
  Seconds look();

 private:
  void say_stuck(RankState rank, const ThreadState& thread);
  void describe_job(int rank, int world_size, double stuck_since) const;

  Recorder& recorder_;
  Path run_;
  Seconds patience_;
  FindNames find_names_;
  std::optional<RankState> earlier_;
  std::set<std::pair<std::string, std::optional<CodeAddress>>> said_;
  /// When the wait began that this rank last spoke of, until the job has been described.
  std::optional<double> stuck_since_;
  SymbolTable symbols_;
};

}  // namespace taushim::status
