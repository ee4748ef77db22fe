#pragma once

#include <array>
#include <cstdint>

namespace taushim {

/// Splits the main thread's time outside MPI into file calls, waiting for a CPU, sleep and computing.
///
/// The kernel counts how long a thread runs and waits, but not where in the program. So each short window's
/// sleep and waiting are divided among MPI, file calls and the rest, in the proportions that polls of the
/// thread's state and earlier windows suggest. Time in which samples found the thread running is left alone.
class TimeSplit {
 public:
  enum Place : std::uint8_t { in_mpi, in_file_call, elsewhere };

  /// Seconds since the last window.
  struct Window {
    double elapsed = 0;
    double in_mpi = 0;
    double in_file_calls = 0;
    double on_cpu = 0;
    double cpu_wait = 0;
    /// Sums over the rank's other threads.
    double others_on_cpu = 0;
    double others_in_file_calls = 0;
    /// The main thread's CPU time that samples found outside MPI.
    double sampled_outside_mpi = 0;
  };

  /// Seconds outside MPI so far.
  struct Totals {
    double io = 0;
    double cpu_wait = 0;
    double blocked = 0;
    /// The main thread's CPU time, without file calls.
    double on_cpu = 0;
    /// Its CPU time in the other two places.
    double on_cpu_in_mpi = 0;
    double on_cpu_in_file_calls = 0;
  };

  void note_look(Place place, bool is_asleep);
  void add(const Window& window);
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  using ByPlace = std::array<double, 3>;

  /// For each place, `part / whole` is the share of its time that was spent asleep, or waiting for a CPU.
  struct Rates {
    ByPlace part;
    ByPlace whole;
  };

  static ByPlace share_out(double amount, const ByPlace& room, const Rates& rates);

  /// Counted in polls. The initial values assume that MPI spins rather than sleeps.
  Rates sleep_{{0.02, 0.5, 0.5}, {1, 1, 1}};
  /// Counted in seconds.
  Rates waiting_{{0.005, 0.005, 0.005}, {0.01, 0.01, 0.01}};
  /// Negative when a wait for a CPU, which the kernel reports late, has already been counted as sleep.
  double unplaced_sleep_ = 0;
  double sampled_outside_mpi_ = 0;
  Totals totals_;
};

}  // namespace taushim
