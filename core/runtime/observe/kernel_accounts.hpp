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

struct ThreadState {
  /// Whether it is neither running nor ready to.
  bool is_asleep = false;
  double user_seconds = 0;
  double system_seconds = 0;
};
std::optional<ThreadState> state_of(pid_t thread);

struct SystemCall {
  long number = 0;
  std::uint64_t first_argument = 0;
};
/// The one in which a thread sleeps.
std::optional<SystemCall> system_call_of(pid_t thread);

/// What all threads have read and written by any means but sockets' own calls and mappings, with the children
/// that the process has waited for.
struct Io {
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t transfers = 0;
};
/// With the reads that asked for it.
std::optional<Io> io();

/// How many seccomp filters the calling thread is under, or 1 where the kernel only says that there are some.
int system_call_filters();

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
