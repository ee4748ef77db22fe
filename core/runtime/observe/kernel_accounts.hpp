#pragma once

#include <sys/types.h>

#include <optional>
#include <set>

#include "core/format/records.hpp"

/// What the kernel counts for this process. A figure that it does not give is missing.
namespace taushim::kernel {

/// Throws if they cannot be listed.
std::set<pid_t> threads();

/// What pthread_getcpuclockid gives, which needs a handle that we lack.
constexpr clockid_t cpu_clock_of(pid_t thread) {
  return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | 6);
}
/// Nothing for a thread that has ended.
std::optional<double> cpu_seconds(clockid_t clock);
/// How long it has been ready to run without a CPU. A wait counts once it is over.
std::optional<double> cpu_wait_seconds(pid_t thread);
/// Whether it is neither running nor ready to.
std::optional<bool> is_asleep(pid_t thread);
/// Sets the bits of the CPUs that it may use.
void add_allowed_cpus(pid_t thread, format::Cpus& cpus);

struct Memory {
  double resident = 0;
  double peak = 0;
};
std::optional<Memory> memory();
/// The least of the host's memory and the limits of the process's control groups.
double memory_limit();

}  // namespace taushim::kernel
