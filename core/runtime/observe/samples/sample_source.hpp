// Where copies of a thread's stack come from. Nothing is unwound on that thread, or under its locks.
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
  /// From `registers.sp` upwards.
  std::string_view stack;
  /// The CPU time that it stands for.
  double seconds = 0;
  /// Known only to a signal handler.
  const Site* open_site = nullptr;
  /// On the monotonic clock.
  std::uint64_t time_ns = 0;
};

class SampleSource {
 public:
  struct Options {
    pid_t thread;
    /// Of the thread's CPU time.
    std::chrono::nanoseconds period;
    /// A power of two, or zero. The source holds 15 copies of that size.
    std::size_t stack_bytes;
  };

  virtual ~SampleSource() = default;
  /// Hands over the samples since the last time. Returns the seconds of those that found no room.
  virtual double drain(const std::function<void(const StackSample&)>& visit) = 0;
};

/// The kernel takes these, with no signal, and only in user mode. Throws std::system_error.
std::unique_ptr<SampleSource> open_kernel_samples(const SampleSource::Options& options);

namespace signal_samples {

/// Safe in a signal handler.
using FindOpenSite = const Site* (*)();

/// Gives the calling thread a stack for signal handlers, unless it has one. It may run on a tiny stack later.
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
