#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/job/snapshot_pace.hpp"
#include "core/runtime/job/start/node_group.hpp"
#include "core/runtime/record/recorder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Keeps a rank's slot in its node's file current, from MPI_Init to the end of measurement. A rank that has
/// no slot, or cannot write to it, makes a file for a node of one. A second thread may watch for a hang.
class LiveFile {
 public:
  /// The recorder's header must already hold the rank. `application_threads` is how many threads the process
  /// had before MPI_Init, or zero if that is unknown. Throws if no file can be written.
  LiveFile(Recorder& recorder, Path run, const Settings& settings, std::uint32_t application_threads = 0,
           const std::optional<NodeGroup>& group = {});
  LiveFile(const LiveFile&) = delete;
  LiveFile& operator=(const LiveFile&) = delete;
  ~LiveFile() { hand_over(); }

  /// This and `hand_over` may wait for our thread, so application threads call them as file requests.
  void bring_up_to_date() noexcept;

  /// Saves the data while the process exits, which may be from a signal handler that interrupted anything.
  /// The calling thread neither allocates nor locks, and waits for the helper thread at most `kExitPatience`.
  void bring_up_to_date_for_exit() noexcept;
  static constexpr std::chrono::milliseconds kExitPatience{1500};

  /// Saves the data for the last time, before the final file is written. Returns the file that this rank has
  /// made for itself, or an empty path.
  Path hand_over() noexcept;
  /// Prevents further snapshots, without waiting for one that is in progress.
  void stop_saving() noexcept { is_handed_over_ = true; }

 private:
  bool map(const NodeSlot& slot);
  bool map_own_file();
  void start_helper(const Settings& settings);
  [[nodiscard]] std::chrono::milliseconds beat() const;
  void note_process();
  void write_snapshot();
  bool write_to_slot(std::string block);
  void write_to_new_file();
  NodeSlot make_own_file(bool is_mapped);
  void restore_folder();

  Recorder& recorder_;
  const Path run_;
  const int world_size_;
  /// The text of the run's launch file.
  const std::optional<std::string> launch_;
  format::Process* process_ = nullptr;
  /// How many threads MPI has started, if known.
  std::optional<std::uint32_t> other_threads_;

  std::mutex mutex_;
  SnapshotPace pace_{world_size_};
  /// The file that has the rank's latest data, and whether the rank has it to itself.
  Path path_;
  bool is_own_file_ = false;
  /// Nothing while the block is mapped.
  std::optional<SnapshotWriter> snapshots_;
  std::optional<std::uint64_t> calls_in_snapshot_;
  std::atomic<bool> is_handed_over_ = false;
  /// Declared last, so that the threads stop before the other members are destroyed.
  std::unique_ptr<HelperThread> helper_;
  std::unique_ptr<HelperThread> hang_watch_;
};

}  // namespace taushim
