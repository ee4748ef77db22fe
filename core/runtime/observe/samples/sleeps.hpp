#pragma once

#include "core/runtime/observe/kernel/kernel_times.hpp"
#include "core/runtime/observe/samples/stack_reader.hpp"

namespace taushim {

/// Finds where the main thread sleeps outside MPI and file calls. The kernel's counts give how long it slept,
/// and glances at the sleeping thread give the places among which that time is divided.
class Sleeps {
 public:
  Sleeps(StackReader& stacks, KernelTimes& times, pid_t main_id)
      : stacks_(stacks), times_(times), main_id_(main_id) {}

  /// Returns whether the thread is asleep. If so its place gets the weight `seconds`, the time between
  /// glances.
  bool glance(double seconds);
  /// `blocked` is all sleep so far. `others_share` is the part of the time since the last call in which the
  /// rank's other threads worked.
  void settle(double blocked, double others_share);
  /// The part of all sleep that was in the runtime of an accelerator.
  [[nodiscard]] double in_device() const { return in_device_; }

 private:
  StackReader& stacks_;
  KernelTimes& times_;
  const pid_t main_id_;
  KernelTimes::Weights seen_;
  double placed_ = 0;
  double in_device_ = 0;
};

}  // namespace taushim
