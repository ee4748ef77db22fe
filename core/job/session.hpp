#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <optional>

#include "core/base/environment.hpp"
#include "core/job/destinations.hpp"
#include "core/job/launch.hpp"
#include "core/job/live_file.hpp"
#include "core/job/notices.hpp"
#include "core/job/roll_call.hpp"
#include "core/job/run_folder.hpp"
#include "core/record/recorder.hpp"

namespace taushim {

/// The measurement of one process from its first call to its results. The back end tells it of MPI's life
/// cycle; nothing here throws or disturbs the application.
class Session {
 public:
  /// Made on first use and never destroyed, since calls can come during exit. Null if it cannot start.
  static Session* instance() noexcept;

  Recorder& recorder() { return recorder_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Chooses the run's folder and, if the ranks will want to communicate, signs the roll.
  void before_init(bool wants_to_communicate) noexcept;

  /// Puts the data in its file. Returns whether every rank has the shim, which all of them agree on.
  bool after_init(int rank, int world_size, const Metadata& mpi_metadata) noexcept;

  /// Brings the file up to date, for a process that may end without MPI_Finalize.
  void checkpoint() noexcept;

  /// Ends measurement and writes the results; once. `peers` is null if the ranks must not communicate.
  void finish(Transport* peers) noexcept;

 private:
  Session();
  RecorderOptions recorder_options();
  void claim_folder(const Launch& launch);
  void attach_file(int rank);
  void say_notices();
  void explain_solitude(int world_size);

  const pid_t process_;
  const Environment environment_;
  const Path start_folder_;
  Notices notices_;
  Notices complaints_;
  const Settings settings_;
  Recorder recorder_;

  std::mutex mutex_;
  std::optional<Launch> launch_;
  std::optional<RunFolder> folder_;
  std::optional<RollCall> roll_call_;
  Destinations destinations_;
  std::unique_ptr<LiveFile> live_file_;
  bool wants_to_communicate_ = false;
  int world_size_ = 0;
};

}  // namespace taushim
