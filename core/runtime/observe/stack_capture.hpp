#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>

#include "core/runtime/record/site.hpp"
#include "core/runtime/record/unwinder.hpp"

/// The part of sampling that runs inside the signal handler.
namespace taushim::capture {

/// Ignored by default, so one that is still on its way after an exec or a reset of the handler does no harm.
constexpr int kSignal = SIGURG;

struct Stack {
  pid_t thread;
  /// The periods that it stands for: the kernel looks at CPU timers only now and then.
  std::uint32_t weight;
  std::uint32_t depth;
  const Site* open_site;
  /// Innermost first, all as return addresses.
  std::array<const void*, 48> frames;
};

/// Safe in a signal handler.
using FindOpenSite = const Site* (*)();

/// Installs the handler. Throws if the application has one, or ignores the signal.
void begin(const Unwinder& unwinder, FindOpenSite find_open_site);
/// False once the application has taken the signal for itself.
bool owns_signal();
void end();

/// Hands over the stacks captured since last time, and returns how many found no room. One thread at a time.
std::uint64_t collect(const std::function<void(const Stack&)>& visit);

}  // namespace taushim::capture
