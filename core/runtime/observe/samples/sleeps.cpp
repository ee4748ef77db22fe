#include "core/runtime/observe/samples/sleeps.hpp"

#include <sys/syscall.h>

#include "core/runtime/observe/kernel/kernel_accounts.hpp"

namespace taushim {

bool Sleeps::glance(double seconds) {
  const std::optional<kernel::SystemCall> call = kernel::system_call_of(main_id_);
  if (!call || call->sp == 0) return false;
  // The stack of a sleeping thread holds still, but the thread may wake while we copy it.
  const auto stack = stacks_.of_sleeper({.ip = call->ip + (call->number < 0 ? 1 : 0), .sp = call->sp},
                                        [&] { return kernel::system_call_of(main_id_) == call; });
  if (stack && !stack->is_in_mpi && !stack->is_ours)
    seen_[{format::KernelCause::sleep, stacks_.callers_outside_libc(*stack), call->number}] += seconds;
  return true;
}

void Sleeps::settle(double blocked, double others_share) {
  // A thread that waits for the rank's working threads counts as computing.
  for (auto& [place, weight] : seen_)
    weight *= place.system_call == SYS_futex ? std::max(0.0, 1 - others_share) : 1;
  // Time that a hypervisor stole counts as sleep too, so a place gets little more than the glances showed.
  const double seconds = std::min(blocked - placed_, 1.25 * KernelTimes::sum_of(seen_));
  times_.divide(seconds, seen_);
  placed_ += std::max(seconds, 0.0);
  seen_.clear();
}

}  // namespace taushim
