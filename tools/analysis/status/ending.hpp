#pragma once

#include "tools/analysis/status/diagnosis.hpp"

namespace taushim::status {

/// How a job ended, or why it will not.
struct Ending {
  enum class Kind : std::uint8_t {
    finished,
    running,
    deadlock,
    stuck,
    left_early,
    aborted,
    crashed,
    out_of_memory,
    time_limit,
    killed,
  };

  /// What shows it, where a kind has several signs.
  enum class Sign : std::uint8_t {
    none,
    finalize,        ///< `left_early`: the rank is in MPI_Finalize.
    exit,            ///< The rank called exit, with the status `code`.
    abort,           ///< The rank called MPI_Abort, with `code`.
    mpi_error,       ///< `aborted`: MPI ended the job from inside a call.
    after_finalize,  ///< All ranks had finished MPI_Finalize.
    locked,          ///< `stuck`: see `Diagnosis`.
    polling,
    stopped,
    oom_kill,       ///< `out_of_memory`: the kernel counted a kill.
    memory_limit,   ///< The host's ranks were at their limit.
    address_space,  ///< The rank was at its `ulimit -v`.
    cpu_limit,      ///< `time_limit`: the rank was at its `ulimit -t`.
  };

  Kind kind = Kind::running;
  Sign sign = Sign::none;
  /// The rank that went first, or that the hang begins with.
  std::optional<int> rank;
  /// True if `rank` was not seen to go first, but is the only one that the others were waiting for.
  bool is_rank_inferred = false;
  std::optional<int> signal;
  std::optional<int> code;
  /// The rank's place in the program, its stack, and the MPI call that it was in, if any.
  Place place;
  CallPath path;
  std::string call;
  /// Whether the place is where it happened. Otherwise the rank was last seen there, a moment before.
  bool is_place_exact = false;
  /// Whether a signal handler made the call that ended the rank.
  bool is_from_handler = false;
  /// For `out_of_memory`: what was in use when last seen, and the limit.
  double memory_bytes = 0;
  double limit_bytes = 0;
  /// For a hang: what ended the job in the end, unless it still runs.
  std::optional<Kind> ended_by;

  /// How long no rank has finished a call. Zero if no rank waits, or if that is usual in this job.
  double stalled_seconds = 0;
  /// When that began, in seconds since MPI_Init.
  double advanced_until = 0;

  /// Sets `rank`, and where it was.
  void locate(const RankState& state);
  [[nodiscard]] bool is_failure() const {
    return kind == Kind::finished ? code.has_value() : kind != Kind::running;
  }
};

/// Everything that is known of where a job stands.
struct JobStatus {
  explicit JobStatus(JobState state);

  JobState job;
  Diagnosis diagnosis;
  Ending ending;
};

}  // namespace taushim::status
