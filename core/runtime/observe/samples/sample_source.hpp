// Sources of stack samples. They only copy the stack: nothing is unwound on the sampled thread.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>

#include "core/runtime/record/site.hpp"
#include "core/runtime/stacks/unwinder.hpp"

namespace taushim {

struct StackSample {
  Registers registers;
  /// A copy of the stack, from `registers.sp` upwards.
  std::string_view stack;
  /// The CPU time that it stands for.
  double seconds = 0;
  /// Set only in samples taken by a signal handler.
  const Site* open_site = nullptr;
  /// On the monotonic clock.
  std::uint64_t time_ns = 0;
  /// False if the thread cannot have just returned from a system call, which saves reading its code.
  bool may_end_system_call = true;
};

class SampleSource {
 public:
  struct Options {
    pid_t thread;
    /// Measured in the thread's CPU time.
    std::chrono::nanoseconds period;
    /// Bytes of stack in a sample: a power of two, or zero. The source buffers 15 samples.
    std::size_t stack_bytes;
    /// If not zero, a sample is taken after this many page faults instead, and `period` is what it stands
    /// for.
    std::uint64_t page_faults = 0;
    /// Whether to offer `descriptor`.
    bool wakes = false;
  };

  virtual ~SampleSource() = default;
  /// Visits the samples since the last call. Returns the seconds of those lost to a full buffer.
  virtual double drain(const std::function<void(const StackSample&)>& visit) = 0;
  /// Polls as readable after each sample. Negative if the source has none.
  [[nodiscard]] virtual int descriptor() const { return -1; }
};

/// Samples with perf_event_open, with no signal, and only in user mode. Throws std::system_error.
std::unique_ptr<SampleSource> open_kernel_samples(const SampleSource::Options& options);

namespace signal_samples {

/// Safe in a signal handler.
using FindOpenSite = const Site* (*)();

/// Gives the calling thread a signal stack unless it has one, since its own stack may be tiny later.
void lend_signal_stack();
/// Installs the handler. Throws if the application has one, or ignores the signal.
void begin(FindOpenSite find_open_site);
/// False before `begin`, and once the application has taken the signal for itself.
bool owns_signal();
void end();
/// Throws std::system_error.
std::unique_ptr<SampleSource> open(const SampleSource::Options& options);

}  // namespace signal_samples
}  // namespace taushim
