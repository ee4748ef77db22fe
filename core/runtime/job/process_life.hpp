#pragma once

#include <array>
#include <optional>

#include "core/format/folder/exit_file.hpp"
#include "core/runtime/helpers/semaphore.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Measures the parts of the process's life that lie outside the run: before MPI_Init, inside it, and after
/// MPI_Finalize. Call its functions in this order.
class ProcessLife {
 public:
  explicit ProcessLife(Recorder& recorder) : recorder_(recorder) {}

  void note_start_of_init() noexcept;
  void note_end_of_init() noexcept;
  /// The rank's data is sealed as of now. `exits_file` is where to record the rest of its life.
  void note_results(Path exits_file) noexcept;
  void note_end_of_mpi() noexcept;
  /// Records the time since then, if it is long enough to matter, and a failure. It may run in a signal
  /// handler, so it neither allocates nor locks, and waits for the file system at most `kPatience`.
  void note_exit(int status) noexcept;
  static constexpr std::chrono::milliseconds kPatience{1000};

 private:
  /// Totals since the process began.
  struct Use {
    double seconds = 0;
    double cpu_seconds = 0;
    /// Not a number if the kernel does not count them.
    double io_bytes = 0;
  };

  [[nodiscard]] Use use_so_far() const noexcept;
  void record(const metrics::Stage& stage, const Use& from, const Use& until) noexcept;
  static int append_entry(void* self) noexcept;

  Recorder& recorder_;
  /// When the process began, in seconds since the boot.
  std::optional<double> start_;
  Use at_start_of_init_;
  std::optional<Use> at_results_;
  std::optional<Use> at_end_of_mpi_;

  Path exits_file_;
  struct {
    ExitEntry exit;
    FailureEntry failure;
  } entries_{};
  Semaphore is_appended_;
  alignas(16) std::array<char, 16 << 10> stack_;  // NOLINT(*-member-init): untouched pages take no memory.
};

}  // namespace taushim
