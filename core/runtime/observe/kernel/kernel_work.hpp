#pragma once

#include "core/runtime/observe/kernel/kernel_times.hpp"

namespace taushim {

/// Finds which code makes the kernel work for the main thread, outside MPI and file calls. An ordinary user
/// may not sample inside the kernel. So its time is divided among the places of sampled page faults, and
/// those at which samples found the thread returning from a system call.
class KernelWork {
 public:
  /// The main thread's totals so far. Times are CPU seconds.
  struct Totals {
    double system = 0;
    double page_faults = 0;
    double in_mpi = 0;
    double in_file_calls = 0;
    double elsewhere = 0;
    /// What samples have covered of `in_mpi` and `elsewhere`.
    double sampled_in_mpi = 0;
    double sampled_elsewhere = 0;
    /// The whole process's.
    double resident_bytes = 0;
  };

  explicit KernelWork(KernelTimes& times) : times_(times) {}

  void add_faults(std::uint32_t callers, double count);
  /// `seconds` is the time that the sample stands for.
  void add_return(std::uint32_t callers, long system_call, double seconds);
  /// Divides the time since the last call. `sample_period` is zero if there are no samples.
  void settle(const Totals& totals, double sample_period);
  /// Records the time that still waits for a place as having none.
  void give_up_waiting();

 private:
  [[nodiscard]] static double seconds_elsewhere(const Totals& news, double sample_period);

  /// The kernel's time for each of something, as periods have shown in which nothing else made it work.
  struct Rate {
    double seconds;
    double count;
  };

  KernelTimes& times_;
  /// These weigh faults against system calls when both occur at once. They begin with a guess of little
  /// weight.
  Rate per_fault_{0.01, 10'000};
  Rate per_return_{0.02, 0.01};
  Totals last_;
  /// Counts of faults, and the seconds of samples.
  KernelTimes::Weights faults_;
  KernelTimes::Weights returns_;
  /// Time that waits for a place, since none has been seen lately.
  double unplaced_ = 0;
  format::KernelCause likely_cause_ = format::KernelCause::system_call;
};

}  // namespace taushim
