#pragma once

#include <optional>

#include "core/runtime/observe/files/descriptor_accounts.hpp"
#include "core/runtime/observe/kernel_accounts.hpp"
#include "core/runtime/record/path_recorder.hpp"

namespace taushim {

/// A rank's file I/O outside MPI. The stand-ins tell which file took how long. The kernel's totals tell what
/// went past them, since libc has more ways to reach a file than can be listed. For the observer's thread.
class FileAccounts {
 public:
  /// What the observer has seen of the main thread at one look.
  struct Look {
    Ticks now = 0;
    /// Up to now.
    Ticks in_mpi = 0;
    bool is_in_mpi = false;
    std::optional<kernel::ThreadState> thread;
    double cpu_wait_seconds = 0;
    bool is_last = false;
  };

  /// With a call that is in progress on the main thread.
  struct Totals {
    Ticks main = 0;
    Ticks others = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    bool is_main_in_call = false;
  };

  /// On the main thread.
  FileAccounts(Recorder& recorder, const ThreadRecorder& main);

  Totals update(const Look& look);
  /// Brings the live block up to date.
  void publish();
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  /// What the kernel has counted beyond the stand-ins. Below zero while they are ahead of it.
  struct Unseen {
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    std::int64_t transfers = 0;
  };

  void add_unseen(const Look& look, const kernel::Io& io, Ticks seen_in_window);
  [[nodiscard]] bool has_left(const FileCalls::MainCall& call, const Look& look) const;
  void follow_main_call(const Look& look, Ticks seen_in_window);
  void look_up_callers(Ticks seen);

  Recorder& recorder_;
  const FileCalls& calls_ = FileCalls::of_process();
  const std::uint32_t main_thread_;
  const pid_t main_id_;
  const std::uintptr_t python_thread_;
  FileNames names_;
  DescriptorAccounts descriptors_{calls_, names_, recorder_};
  PathRecorder paths_{recorder_};
  std::uint32_t unloads_ = 0;
  Look last_look_;
  Totals totals_;

  std::optional<Unseen> last_unseen_;
  /// Since the start, without pauses; and as much of it as two looks in a row have shown.
  Unseen unseen_;
  Unseen sure_unseen_;
  Ticks unseen_ticks_ = 0;

  /// The start of a call that the main thread has jumped out of.
  Ticks abandoned_ = 0;
  Ticks in_progress_ = 0;
  /// The main thread's time in file calls that has been given to callers.
  Ticks with_callers_ = 0;
  /// The file that the main thread keeps busy with, and since when. Zero for none.
  format::FileCall busy_with_{};
  format::FileCall* busy_record_ = nullptr;
};

}  // namespace taushim
