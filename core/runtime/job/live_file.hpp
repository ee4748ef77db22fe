#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/job/node_snapshots.hpp"
#include "core/runtime/job/snapshots.hpp"
#include "core/runtime/record/recorder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Keeps a rank's file current from MPI_Init to the end of measurement. A second thread may watch for a hang.
class LiveFile {
 public:
  /// The recorder knows its rank by now. `application_threads` is how many threads the process had before
  /// MPI_Init, or zero if that is unknown. Throws if the file cannot be written. The snapshots of a rank with
  /// a `group` go to the node's file, and to `path` only when that fails or cannot wait.
  LiveFile(Recorder& recorder, const Path& path, const Settings& settings,
           std::uint32_t application_threads = 0, const NodeGroup* group = nullptr);
  LiveFile(const LiveFile&) = delete;
  LiveFile& operator=(const LiveFile&) = delete;
  ~LiveFile();

  /// The application's threads call this and `hand_over` as requests, since both wait for our thread.
  void bring_up_to_date() noexcept { save(Saving::alone); }

  /// The same on the way out of the process, which may be from a signal handler that interrupted anything.
  /// The calling thread neither allocates nor locks, and waits for the helper thread at most `kExitPatience`.
  void bring_up_to_date_for_exit() noexcept;
  static constexpr std::chrono::milliseconds kExitPatience{2000};

  /// Brings the file up to date and then leaves it alone, so that the final one can take its place.
  void hand_over() noexcept;
  /// The second half of that, without waiting for a snapshot that is under way.
  void stop_saving() noexcept { is_handed_over_ = true; }

  /// Whether the rank has a file at `path`. Call it after `hand_over`.
  [[nodiscard]] bool has_own_file() const { return !node_ || has_own_snapshots_; }
  /// How long `hand_over` may wait for the node's other ranks.
  [[nodiscard]] std::chrono::milliseconds longest_wait() const {
    return node_ ? NodeSnapshots::kLongestWait : std::chrono::milliseconds();
  }

 private:
  enum class Saving : std::uint8_t { alone, with_node };

  void save(Saving saving) noexcept;
  [[nodiscard]] bool takes_snapshots() const { return node_ || has_own_snapshots_; }
  [[nodiscard]] HelperThread::Seconds until_next_beat() const;
  bool prepare_folder();
  void write_own_snapshot();
  void start_helper(const Settings& settings);
  [[nodiscard]] std::chrono::milliseconds beat() const;
  void keep_current(Saving saving);
  void note_process();
  void restore_folder();

  Recorder& recorder_;
  const Path path_;
  const Path run_;
  const int world_size_;
  /// What the run's launch file holds.
  const std::optional<std::string> launch_;
  format::Process* process_ = nullptr;
  /// MPI's, if known.
  std::optional<std::uint32_t> other_threads_;

  std::mutex mutex_;
  SnapshotPace pace_{world_size_};
  bool is_mapped_ = false;
  std::atomic<bool> has_own_snapshots_ = false;
  std::optional<NodeSnapshots> node_;
  std::atomic<bool> is_handed_over_ = false;
  std::atomic<bool> is_exiting_ = false;
  /// Last, so that they stop first.
  std::unique_ptr<HelperThread> helper_;
  std::unique_ptr<HelperThread> hang_watch_;
};

}  // namespace taushim
