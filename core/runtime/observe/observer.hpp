#pragma once

#include <cmath>

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/observe/code_places.hpp"
#include "core/runtime/observe/device_watch.hpp"
#include "core/runtime/observe/interval_recorder.hpp"
#include "core/runtime/observe/kernel/hardware_counters.hpp"
#include "core/runtime/observe/surroundings/launcher_cpu.hpp"
#include "core/runtime/observe/surroundings/libraries.hpp"
#include "core/runtime/observe/vitals.hpp"

namespace taushim {

/// Polls the rank from a thread of its own, for samples, threads, files, CPU time and memory. One poll is a
/// `look`. It keeps the metrics current in the live block, and ends the intervals.
class Observer {
 public:
  /// Call this on the main thread when the run begins. `foreign_threads` are the threads that MPI started. If
  /// `find_open_site` is given it also samples stacks. For that and for callers, libunwind must be loaded.
  /// `reads_devices` is for one rank of each host.
  Observer(Recorder& recorder, ThreadRecorder& main, IntervalRecorder& intervals, const Settings& settings,
           const std::set<pid_t>& foreign_threads, signal_samples::FindOpenSite find_open_site,
           bool reads_devices = false);

  /// Throws if no thread can be started. It may follow `stop`, when MPI is used again.
  void start();
  /// Polls one last time. Returns what the user should be told about TAU_SAMPLING, if anything.
  std::string stop() noexcept;

  /// Records that the calling thread is about to end the process, and where. It is safe in a signal handler,
  /// and waits for the observer's thread at most `kDeparturePatience`.
  void note_departure(format::Departure how, int code) noexcept;
  static constexpr std::chrono::milliseconds kDeparturePatience{500};

 private:
  using Seconds = HelperThread::Seconds;

  /// Running totals. Those measured by our own clock are in ticks, not seconds.
  using Reading = TimeSplit::Window;

  Seconds wake();
  void notice_suspension(double late);
  Seconds look(double now, bool is_last);
  [[nodiscard]] Reading read_main_thread(Ticks now, bool is_last);
  [[nodiscard]] double tick_seconds() const;
  void split_time(double now, bool is_last);
  void publish(double now);
  void publish_threads(double now);
  void publish_kernel_use();
  double publish_device_wait();
  [[nodiscard]] Seconds pause_after(double now);
  [[nodiscard]] double seconds_so_far() const;
  Sampler* sampler() { return places_ ? places_->sampler() : nullptr; }
  [[nodiscard]] bool has_samples() const { return places_ && places_->has_samples(); }

  Recorder& recorder_;
  FileAccounts files_;
  IntervalRecorder& intervals_;
  const bool may_spin_;
  /// Read before the first poll, since libc reads a file for it, which would count as the program's I/O.
  const double host_cpus_;
  const std::uint64_t start_ns_;
  const ClockPair first_clock_;

  LiveSites sites_;
  ThreadAccounts threads_;
  std::optional<CodePlaces> places_;
  std::optional<HardwareCounters> counters_;
  std::optional<LauncherCpu> launcher_;
  NumericalLibraries libraries_;
  Vitals vitals_{recorder_};
  std::optional<DeviceWatch> devices_;
  /// The thread that waits in `note_departure`, if any, and its registers.
  std::atomic<pid_t> departing_ = 0;
  Registers departing_at_;
  /// The process's use of the kernel when the run began.
  const kernel::KernelUse kernel_before_;
  TimeSplit split_;
  Reading last_reading_;
  std::optional<kernel::ThreadState> main_state_;
  LiveSites::MpiTime mpi_;
  /// How much later than planned the thread has woken, beyond its wait for a CPU; and that wait so far.
  double overslept_ = 0;
  double own_cpu_wait_ = 0;
  bool has_looked_ = false;
  bool has_looked_last_ = false;
  bool has_counts_ = false;
  bool knows_cpu_wait_ = true;
  double outside_mpi_ = 0;
  double sampled_outside_mpi_ = 0;
  double all_cpu_wait_ = 0;
  format::Cpus* cpus_ = nullptr;

  /// Deadlines, in seconds into the run.
  double wake_at_ = HUGE_VAL;
  double last_tick_ = 0;
  double next_look_ = 0;
  double watchful_until_ = 0;
  double next_split_ = 0;
  double next_publication_ = 0;
  double next_interval_;

  std::atomic<bool> is_stopping_ = false;
  std::optional<HelperThread> thread_;
};

}  // namespace taushim
