#include "core/runtime/observe/samples/sleeps.hpp"

#include <sys/syscall.h>

#include "core/runtime/observe/kernel/kernel_accounts.hpp"

namespace taushim {

bool Sleeps::glance(double seconds) {
  const std::optional<kernel::SystemCall> call = kernel::system_call_of(main_id_);
  if (!call || call->sp == 0) return false;
  const auto stack = stacks_.of_sleeper(main_id_, *call, true);
  if (stack && !stack->is_in_mpi && !stack->is_ours)
    seen_[{stack->is_in_device ? format::KernelCause::device_sleep : format::KernelCause::sleep,
           stacks_.callers_outside_libc(*stack), call->number}] += seconds;
  return true;
}

void Sleeps::settle(double blocked, double others_share) {
  // A thread that waits for the rank's working threads counts as computing.
  for (auto& [place, weight] : seen_)
    weight *= place.system_call == SYS_futex && place.cause == format::KernelCause::sleep
                  ? std::max(0.0, 1 - others_share)
                  : 1;
  // Time that a hypervisor stole counts as sleep too, so a place gets little more than the glances showed.
  const double seconds = std::min(blocked - placed_, 1.25 * KernelTimes::sum_of(seen_));
  times_.divide(seconds, seen_);
  for (const auto& [place, weight] : seen_) {
    if (place.cause == format::KernelCause::device_sleep && seconds > 0 && weight > 0)
      in_device_ += seconds * weight / KernelTimes::sum_of(seen_);
  }
  placed_ += std::max(seconds, 0.0);
  seen_.clear();
}

}  // namespace taushim
