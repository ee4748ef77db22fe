#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "core/runtime/messages/network.hpp"
#include "core/runtime/record/recorder.hpp"
#include "core/runtime/views/pace.hpp"
#include "core/runtime/views/readings.hpp"
#include "core/runtime/views/round_log.hpp"

namespace taushim::views {

/// Gathers views periodically, from inside the application's calls, without ever waiting for another rank.
///
/// Round n holds every rank's values n periods after MPI_Init. A rank reads them at its first clock reading
/// past that instant, and subtracts what has run since, so they are right however long it was busy. It posts
/// them, one round at a time, when it next communicates.
///
/// If that would cost too much, a rank reads only every so many rounds and interpolates the rest. Its group
/// soon agrees to skip those rounds.
class PeriodicViews {
 public:
  using Complain = std::function<void(std::string_view)>;

  /// `plan` is rank 0's settings. `run` is empty if there is no folder.
  PeriodicViews(Recorder& recorder, Network& network, RoundChannel& channel, const Settings& plan,
                const Path& run, Complain complain);

  /// Only the first call has an effect.
  void start() noexcept;
  /// Collective, after the run. Keeps the rounds going until every rank has arrived, then adds a final one.
  void finish() noexcept;

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  Round latest();

 private:
  void on_alarm(ThreadRecorder& thread, Moment moment) noexcept;
  void set_alarms();
  [[nodiscard]] std::uint64_t rounds_due() const;
  void read_up_to(std::uint64_t round) noexcept;
  Readings::Values values_at(const RankData& rank, double seconds_ago);
  /// Returns whether nothing is left to do for now.
  bool advance() noexcept;
  [[nodiscard]] std::uint64_t next_to_read() const;
  [[nodiscard]] std::uint64_t next_to_post() const;
  [[nodiscard]] std::uint64_t stride_to_catch_up() const;
  void learn() noexcept;
  void log(const Round& round);

  Recorder& recorder_;
  Network& network_;
  RoundChannel& channel_;
  const std::vector<std::string> names_;
  const ViewPattern pattern_;
  const std::uint64_t period_ns_;
  const std::optional<int> group_;
  const Complain complain_;
  std::optional<RoundLog> log_;
  LogBudget log_budget_;

  std::mutex mutex_;
  std::uint64_t start_ns_ = 0;
  Readings readings_;
  Readings::Values last_read_;
  /// Buffers of the round in flight.
  std::vector<double> own_;
  Round incoming_;
  Round latest_;
  Round last_logged_;
  enum class InFlight : std::uint8_t { nothing, round, stride } in_flight_ = InFlight::nothing;
  /// The number of the last round that was posted, and how many were.
  std::uint64_t posted_ = 0;
  std::uint64_t posts_ = 0;
  Pace pace_;
  /// The group posts the rounds whose numbers are multiples of this.
  std::uint64_t group_stride_ = 1;
  std::uint64_t proposed_stride_ = 1;
  bool is_finishing_ = false;
  std::uint64_t final_round_ = 0;
  std::uint64_t pause_ns_ = 0;
  std::uint64_t next_try_ns_ = 0;
};

}  // namespace taushim::views
