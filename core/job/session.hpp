#pragma once

#include <unistd.h>

#include <memory>
#include <mutex>
#include <optional>

#include "core/base/environment.hpp"
#include "core/job/destinations.hpp"
#include "core/job/finalizer.hpp"
#include "core/job/launch.hpp"
#include "core/job/live_file.hpp"
#include "core/job/notices.hpp"
#include "core/job/roll_call.hpp"
#include "core/job/run_folder.hpp"
#include "core/job/teamwork.hpp"
#include "core/record/recorder.hpp"
#include "core/sampling/sampler.hpp"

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
  bool after_init(int rank, int world_size, const Metadata& mpi_metadata,
                  capture::FindOpenSite find_open_site) noexcept;

  /// Ends the start-up. Collective over `network`, which is null if the ranks must not communicate.
  void begin(ThreadRecorder& thread, Network* network) noexcept;

  /// Null unless the ranks may communicate now.
  Teamwork* teamwork() { return teamwork_ && !recorder_.is_stopped() ? &*teamwork_ : nullptr; }
  [[nodiscard]] bool is_in_forked_child() const { return getpid() != process_; }
  /// Empty until MPI_Init has ended.
  Path profile_folder();

  /// Says a line about the application's use of the API, once for each topic, and on each node.
  void complain(std::string_view topic, std::string_view detail = {}) noexcept;
  /// The last value of a key stays.
  void set_metadata(const std::string& key, const std::string& value);
  /// Collective; once.
  void merge_metadata_now();
  /// The recorder's, with the latest metadata.
  RankData read_back();

  /// Brings the file up to date, for a process that may end without MPI_Finalize.
  void checkpoint() noexcept;

  /// Ends measurement and writes the results; once. It communicates only if MPI `still_works`.
  void finish(bool still_works) noexcept;

 private:
  Session();
  RecorderOptions recorder_options();
  void claim_folder(const Launch& launch);
  void attach_file(int rank);
  void say_notices(Notices& notices);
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
  std::unique_ptr<Sampler> sampler_;
  std::optional<Teamwork> teamwork_;
  MetadataChanges metadata_changes_;
  std::size_t metadata_bytes_ = 0;
  std::mutex complaints_mutex_;
  std::set<std::string, std::less<>> complained_of_;
  bool wants_to_communicate_ = false;
  std::uint32_t threads_before_init_ = 0;
  int world_size_ = 0;
};

}  // namespace taushim
