#pragma once

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/observe/files/file_accounts.hpp"
#include "core/runtime/observe/interval_recorder.hpp"
#include "core/runtime/observe/samples/sampler.hpp"
#include "core/runtime/observe/time_split.hpp"

namespace taushim {

/// Polls the rank from a thread of its own, for samples, threads, files, CPU time and memory. One poll is a
/// `look`. It keeps the metrics current in the live block, and ends the intervals.
class Observer {
 public:
  /// Call this on the main thread when the run begins. `foreign_threads` are the threads that MPI started. If
  /// `find_open_site` is given it also samples stacks, for which libunwind must be loaded.
  Observer(Recorder& recorder, ThreadRecorder& main, IntervalRecorder& intervals, const Settings& settings,
           const std::set<pid_t>& foreign_threads, signal_samples::FindOpenSite find_open_site);

  /// Throws if no thread can be started. It may follow `stop`, when MPI is used again.
  void start();
  /// Polls one last time. Returns what the user should be told about TAU_SAMPLING, if anything.
  std::string stop() noexcept;

 private:
  using Seconds = HelperThread::Seconds;

  /// Running totals. Those measured by our own clock are in ticks, not seconds.
  using Reading = TimeSplit::Window;

  Seconds look();
  [[nodiscard]] Reading read_main_thread(Ticks now, bool is_last);
  void split_time(Ticks now, bool is_last);
  void publish();
  void publish_threads();
  [[nodiscard]] Seconds pause_after(double now) const;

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
  std::optional<Sampler> sampler_;
  TimeSplit split_;
  Reading last_reading_;
  bool knows_cpu_wait_ = true;
  double outside_mpi_ = 0;
  double all_cpu_wait_ = 0;
  format::Cpus* cpus_ = nullptr;

  /// Deadlines, in seconds into the run.
  double watchful_until_ = 0;
  double next_split_ = 0;
  double next_publication_ = 0;
  double next_interval_;

  std::atomic<bool> is_stopping_ = false;
  std::optional<HelperThread> thread_;
};

}  // namespace taushim
