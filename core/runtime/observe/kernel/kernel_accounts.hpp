#pragma once

#include <sys/types.h>

#include <optional>
#include <set>

#include "core/format/records.hpp"

/// The kernel's statistics for this process. A function returns nothing if the kernel lacks its figure.
namespace taushim::kernel {

/// Throws if the threads cannot be listed.
std::set<pid_t> threads();

/// The clock id that pthread_getcpuclockid would give. That needs a pthread_t, which we lack.
constexpr clockid_t cpu_clock_of(pid_t thread) {
  return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | 6);
}
/// Nothing for a thread that has ended.
std::optional<double> cpu_seconds(clockid_t clock);
/// How long the thread has been runnable without a CPU. A wait counts only once it has ended.
std::optional<double> cpu_wait_seconds(pid_t thread);

struct ThreadState {
  /// Whether the thread is neither running nor runnable.
  bool is_asleep = false;
  double user_seconds = 0;
  double system_seconds = 0;
  double page_faults = 0;
  /// The whole process's.
  double address_space_bytes = 0;
  double resident_bytes = 0;
};
std::optional<ThreadState> state_of(pid_t thread);

struct KernelUse {
  double seconds = 0;
  double page_faults = 0;
};
/// `who` is getrusage's: the process or the calling thread.
KernelUse kernel_use(int who);

struct SystemCall {
  /// Negative if the thread waits outside any call, as for a page.
  long number = 0;
  std::array<std::uint64_t, 4> arguments{};
  /// Where the thread will go on.
  std::uintptr_t sp = 0;
  std::uintptr_t ip = 0;

  bool operator==(const SystemCall&) const = default;
};
/// The system call in which the thread is blocked. Nothing while it runs or is ready to.
std::optional<SystemCall> system_call_of(pid_t thread);

/// The I/O of all threads and of reaped children. It leaves out send, recv and their like, and mapped files.
struct Io {
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t transfers = 0;
};
/// The totals include this function's own reads.
std::optional<Io> io();

/// How many seccomp filters the calling thread is under, or 1 where the kernel only says that there are some.
int system_call_filters();

/// Adds the thread's affinity mask to `cpus`.
void add_allowed_cpus(pid_t thread, format::Cpus& cpus);

struct Memory {
  double resident = 0;
  double peak = 0;
};
std::optional<Memory> memory();

}  // namespace taushim::kernel
