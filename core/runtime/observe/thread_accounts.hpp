#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "core/format/records.hpp"

namespace taushim {

/// One thread of the process. Times are seconds, and count from the start of the run.
struct ThreadAccount {
  enum class Owner : std::uint8_t { main, application, other };

  Owner owner = Owner::application;
  double first_seen = 0;
  double cpu = 0;
  /// CPU time between the observer's last two polls.
  double recent_cpu = 0;
  /// CPU time after the thread's first moments, in which the idle thread pools of libraries spin.
  double settled_cpu = 0;
  double cpu_wait = 0;
  /// The kernel's counts when the run began.
  double cpu_before = 0;
  double cpu_wait_before = 0;

  /// Sampled CPU time: working, waiting in the OpenMP runtime, and inside MPI.
  double sampled_work = 0;
  double sampled_idle = 0;
  double sampled_in_mpi = 0;
  /// The part of `sampled_work` that is in the runtime of an accelerator.
  double sampled_in_device = 0;
  /// Whether the thread waits by yielding. That time is mostly in the kernel, which is not sampled.
  bool yields = false;
  bool is_from_openmp = false;
  /// The thread is nearly always in MPI. It spins there, but does not compute.
  bool listens = false;
};

/// Follows the threads of the process, and tells which of them compute.
class ThreadAccounts {
 public:
  struct Totals {
    std::uint32_t threads = 1;
    /// Outside MPI and without spinning, as far as samples tell.
    double work = 0;
    double cpu_wait = 0;
    /// The main thread's part of `work`.
    double main_work = 0;
  };

  /// The calling thread is the main one. `foreign` are those that MPI has started.
  explicit ThreadAccounts(const std::set<pid_t>& foreign);

  /// Reads each thread's CPU time, and returns whether new threads have appeared. Only one of our threads may
  /// call this, and its own time is left out.
  bool look(double now);
  /// The slower part of a poll: reads each thread's wait for a CPU, and its affinity. `main_on_cpu` and
  /// `outside_mpi` are the main thread's CPU and elapsed seconds outside MPI.
  Totals sum_up(double main_on_cpu, double outside_mpi, format::Cpus& cpus);

  std::map<pid_t, ThreadAccount>& all() { return threads_; }
  [[nodiscard]] pid_t main_id() const { return main_id_; }
  /// Read at this moment. The last look may be long ago, and the CPU time since then would pass for sleep.
  [[nodiscard]] double main_cpu() const;
  /// CPU seconds of the whole process.
  [[nodiscard]] double cpu() const { return cpu_; }
  /// CPU seconds of the application's threads other than the main one, including those that have ended.
  [[nodiscard]] double workers_cpu() const { return std::max(0.0, cpu_ - main_cpu_ - foreign_cpu_); }

 private:
  bool add_new_threads(double now);
  [[nodiscard]] bool computes(const ThreadAccount& thread) const;

  const pid_t main_id_;
  std::map<pid_t, ThreadAccount> threads_;
  double now_ = 0;
  double process_before_;
  double cpu_ = 0;
  double main_cpu_ = 0;
  double foreign_cpu_ = 0;
  /// Totals of the application's threads that have ended.
  double ended_work_ = 0;
  double ended_cpu_wait_ = 0;
  double known_cpu_ = 0;
  double unknown_cpu_ = 0;
  std::uint32_t most_workers_ = 0;
  pid_t own_id_ = 0;
  double own_cpu_ = 0;
  double earlier_own_cpu_ = 0;
};

}  // namespace taushim
