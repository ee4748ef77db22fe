#pragma once

#include <unistd.h>

#include <memory>
#include <mutex>
#include <optional>

#include "core/base/environment.hpp"
#include "core/runtime/job/collective_services.hpp"
#include "core/runtime/job/end/destinations.hpp"
#include "core/runtime/job/end/results.hpp"
#include "core/runtime/job/live_file.hpp"
#include "core/runtime/job/process_life.hpp"
#include "core/runtime/job/start/rendezvous.hpp"
#include "core/runtime/messages/abort_flag.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/runtime/observe/observer.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// The measurement of one process from its first call to its results. The back end tells it of MPI's life
/// cycle; nothing here throws or disturbs the application.
class ProcessMeasurement {
 public:
  /// Made on first use and never destroyed, since calls can come during exit. Null if it cannot start.
  static ProcessMeasurement* instance() noexcept;

  Recorder& recorder() { return recorder_; }
  ProcessLife& life() { return life_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Call this before the first call that starts MPI. It chooses the run's folder and signs the roll.
  void before_init(Meeting meeting) noexcept;
  /// Call this once MPI has first started. It begins saving the rank's data to the live file.
  void after_init(int rank, int world_size, bool has_world, const Metadata& mpi_metadata,
                  signal_samples::FindOpenSite find_open_site) noexcept;

  /// These two forward to the functions of the same names in `Rendezvous`.
  void expect(Meeting meeting) noexcept;
  bool meet(Meeting meeting, RollCallMessages& messages) noexcept;
  /// How long a rank waits for another's message, once all ranks have reached the end of the job.
  [[nodiscard]] std::chrono::microseconds limit_at_end() const;
  /// Collective over `network`, after a successful roll call. Periodic views need MPI's world model, since
  /// only there is a thread that communicates certain to be allowed to use our communicators too.
  void begin_collective_services(Network& network, Meeting meeting) noexcept;
  /// Call this before the network is closed.
  void end_collective_services() noexcept { services_ = nullptr; }

  /// Ends start-up and begins the run, or resumes the run if results have been written before.
  void start_run(ThreadRecorder& thread) noexcept;

  /// Null unless the ranks may communicate now.
  CollectiveServices* collective_services() { return recorder_.is_stopped() ? nullptr : services_.load(); }
  AbortFlag& abort_flag() { return abort_flag_; }
  [[nodiscard]] bool is_in_forked_child() const { return getpid() != process_; }
  /// Empty until MPI_Init has ended.
  Path profile_folder();

  /// Prints a warning about the application's use of the API, once for each topic on each node.
  void complain(std::string_view topic, std::string_view detail = {}) noexcept;
  /// A later value for a key replaces the earlier one.
  void set_metadata(const std::string& key, const std::string& value);
  /// Collective. Only the first call has an effect.
  void merge_metadata_now();
  /// The data recorded so far, with the latest value of each metadata key.
  RankData read_back();

  /// Brings the live file up to date.
  void checkpoint() noexcept;
  /// Records that the calling thread is about to end the process, and saves the data. It is safe in a signal
  /// handler, since it neither allocates nor waits without a limit.
  void note_departure(format::Departure how, int code) noexcept;

  /// Whether recording ends with the results, or goes on since another session may follow.
  enum class Ending : std::uint8_t { final, provisional };
  /// Writes the results, collectively if the ranks may communicate. Afterwards they no longer may.
  void finish(Ending ending) noexcept;

 private:
  explicit ProcessMeasurement(StoreThread& store);
  void limit_store(int world_size);
  RecorderOptions recorder_options();
  void prepare_destinations() noexcept;
  void attach_file();
  void prepare_stacks() noexcept;
  void start_observing(ThreadRecorder& thread) noexcept;
  void say_start_up_notices(bool has_everyone) noexcept;
  void say_notices(Notices& notices) noexcept;

  const pid_t process_;
  const Environment environment_;
  const Path start_folder_;
  StoreThread& store_;
  Notices notices_;
  Notices complaints_;
  const Settings settings_;
  Recorder recorder_;
  IntervalRecorder intervals_{recorder_};
  ProcessLife life_{recorder_};

  std::mutex mutex_;
  Rendezvous rendezvous_{settings_, notices_, store_};
  AbortFlag abort_flag_;
  Destinations destinations_;
  /// Shared, because a file request that has timed out may still be using it.
  std::shared_ptr<LiveFile> live_file_;
  std::unique_ptr<Observer> observer_;
  /// Null unless stacks are to be sampled.
  signal_samples::FindOpenSite find_open_site_ = nullptr;
  /// One for a session and one for the world model. They are kept, since other threads may still use them.
  std::array<std::optional<CollectiveServices>, 2> service_storage_;
  std::atomic<CollectiveServices*> services_ = nullptr;
  MetadataChanges metadata_changes_;
  std::size_t metadata_bytes_ = 0;
  std::mutex complaints_mutex_;
  std::set<std::string, std::less<>> complained_of_;
  int results_written_ = 0;
  bool has_merged_ = false;
  /// Empty if they are unknown.
  std::set<pid_t> threads_before_init_;
  /// What the process had sent by TCP when the run began.
  std::optional<double> tcp_bytes_before_;
  int rank_ = 0;
  int world_size_ = 0;
};

}  // namespace taushim
