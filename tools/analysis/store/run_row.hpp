#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace taushim {

/// A finding, or the ending of a job that failed.
struct RunCause {
  std::string kind;
  std::string text;
  std::string where;
  /// What its cure saves: some of the job's time, or some of what the job was given.
  double gain_seconds = 0;
  double idle_share = 0;
};

/// One line of a list of runs. An unknown figure is NaN. A run that cannot be read has only its folder,
/// start, user and error.
struct RunRow {
  std::string folder;
  /// When it started MPI, in seconds since the epoch; zero if unknown.
  double start = 0;
  /// `finished`, `running`, `died`, `partial` or `damaged`.
  std::string ended = "damaged";
  /// The kind of its ending, and the sentence on it.
  std::string ending;
  std::string ending_text;
  std::string error;
  std::string program;
  std::string user;
  std::string account;
  std::string job;
  /// As `123_4`, if the job is a task of a Slurm array.
  std::string array_task;
  /// The same for runs with the same arguments.
  double arguments_key = 0;
  double ranks = NAN;
  double seconds = NAN;
  double wall_seconds = NAN;
  double seconds_before_run = 0;
  /// Parallel efficiency, times thread efficiency if the run measured that.
  double efficiency = NAN;
  double allocated_cpus = NAN;
  double allocated_gpus = NAN;
  /// The cores that the job holds, and those that its compute threads can use.
  double cores = NAN;
  double busy_cores = NAN;
  /// Summed over cores. CPU time includes spinning, and useful time does not.
  double cpu_seconds = NAN;
  double useful_seconds = NAN;
  double memory_use = NAN;
  double device_wait_seconds = NAN;
  /// The share of the time in which its devices were busy.
  double device_use = NAN;
  /// In the report's order. The first is the ending, if that made the whole job a loss.
  std::vector<RunCause> causes;
  bool is_pruned = false;

  [[nodiscard]] bool is_damaged() const { return ended == "damaged"; }
  /// Whether `id` names its batch job, in one of the ways that users type it.
  [[nodiscard]] bool is_of_job(std::string_view id) const;
  /// As `taushim run --name` gave it.
  [[nodiscard]] std::string name() const;
  /// The wall time, or the run time if that is all that is known.
  [[nodiscard]] double held_seconds() const { return std::isnan(wall_seconds) ? seconds : wall_seconds; }
  /// These three are zero for a damaged run.
  [[nodiscard]] double core_hours() const;
  [[nodiscard]] double core_hours_lost() const;
  [[nodiscard]] double gain_core_hours() const;
  [[nodiscard]] double cpu_use() const;
  /// These are null if there is none.
  [[nodiscard]] const RunCause* first_finding() const;
  /// The ending if that made the whole job a loss, or else the finding whose cure gains the most.
  [[nodiscard]] const RunCause* main_cause() const;
  /// What curing `cause` alone would gain.
  [[nodiscard]] double gain_core_hours(const RunCause& cause) const;
};

/// Steps of one batch job that run at the same time each see the whole allocation. This divides it among
/// them.
void share_allocations(std::vector<RunRow>& rows);

}  // namespace taushim
