#pragma once

#include <optional>

#include "core/runtime/observe/files/descriptor_accounts.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/record/path_recorder.hpp"

namespace taushim {

/// Measures a rank's file I/O outside MPI, on the observer's thread. Our libc wrappers (the stand-ins) give
/// each file's time. The kernel's totals give the I/O that bypassed them, since not all of it can be wrapped.
class FileAccounts {
 public:
  /// The state of the main thread at one of the observer's polls.
  struct Look {
    Ticks now = 0;
    /// Total time in MPI so far.
    Ticks in_mpi = 0;
    bool is_in_mpi = false;
    std::optional<kernel::ThreadState> thread;
    double cpu_wait_seconds = 0;
    bool is_last = false;
  };

  /// These include a call that is in progress on the main thread.
  struct Totals {
    Ticks main = 0;
    Ticks others = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    bool is_main_in_call = false;
  };

  /// Call this on the main thread.
  FileAccounts(Recorder& recorder, const ThreadRecorder& main);

  Totals update(const Look& look);
  /// Returns whether the main thread is in a file call now. If so its callers get the weight `seconds`, the
  /// time between glances.
  bool glance(double seconds, const OwnMemory& memory);
  /// Brings the live block up to date.
  void publish();
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  /// What the kernel has counted beyond the stand-ins' counts. Negative while the stand-ins are ahead.
  struct Unseen {
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    std::int64_t transfers = 0;
  };

  void add_unseen(const Look& look, const kernel::Io& io, Ticks seen_in_window);
  [[nodiscard]] bool has_left(const FileCalls::MainCall& call, const Look& look) const;
  void follow_main_call(const Look& look, Ticks seen_in_window);
  bool is_on_file(const FileCalls::MainCall& call);
  void give_to_callers(Ticks seen);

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
  std::optional<std::uint64_t> published_opens_;

  std::optional<Unseen> last_unseen_;
  /// The total since the start, without pauses; and the part of it that two polls in a row have confirmed.
  Unseen unseen_;
  Unseen sure_unseen_;
  Ticks unseen_ticks_ = 0;

  /// The start of a call that the main thread has jumped out of.
  Ticks abandoned_ = 0;
  Ticks in_progress_ = 0;
  /// The main thread's file time that has already been attributed to call paths.
  Ticks with_callers_ = 0;
  /// The weights of the paths that glances have found since then.
  std::map<format::Path*, double> seen_;
  /// The file that the main thread is busy with. `since` is zero if there is none.
  format::FileCall busy_with_{};
  format::FileCall* busy_record_ = nullptr;
};

}  // namespace taushim
