#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/base/files.hpp"

namespace taushim {

/// Counts two events of one thread in user mode, but gives way to anybody else who uses the counters. It
/// holds descriptors, so only a thread with its own table of them may use it.
class HardwareCounters {
 public:
  /// As perf_event_open names it.
  struct Event {
    std::uint32_t type;
    std::uint64_t config;
  };
  using Events = std::array<Event, 2>;
  static Events instructions_and_cycles();

  /// It counts nothing if the kernel lacks an event, or if the process has a library for such counters.
  HardwareCounters(pid_t thread, const Events& events);

  /// The counts so far. Nothing, from then on, once such a library is loaded or the counters have to be
  /// shared.
  std::optional<std::array<double, 2>> read();

 private:
  std::array<std::optional<File>, 2> files_;
};

}  // namespace taushim
