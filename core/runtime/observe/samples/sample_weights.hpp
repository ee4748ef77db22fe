#pragma once

#include <algorithm>

namespace taushim {

/// Says how much of a thread's CPU time each of its samples stands for. All figures are seconds.
class SampleWeights {
 public:
  SampleWeights() = default;
  /// `cpu` is the thread's CPU clock as sampling begins, and `owed` is time that no sample will fall in.
  SampleWeights(double cpu, double owed) : owed_(owed), counted_until_(cpu - owed) {}

  /// Carries the time of lost samples over to the next ones.
  void owe(double lost) { owed_ += lost; }

  /// Returns a sample's weight. `cpu` is the thread's CPU clock some time after the sample, and caps the sum
  /// of weights: unlike the sampling clock, it stops while a hypervisor has the CPU.
  double weigh(double period, double cpu) {
    const double made_up_for = std::min(owed_, 4 * period);
    const double weight = std::clamp(cpu - counted_until_, 0.0, period + made_up_for);
    owed_ -= made_up_for;
    counted_until_ += weight;
    return weight;
  }

 private:
  double owed_ = 0;
  double counted_until_ = 0;
};

}  // namespace taushim
