#pragma once

#include "core/base/control_group.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Keeps the rank's `format::Vitals` current, and the metrics of its limits on memory.
class Vitals {
 public:
  explicit Vitals(Recorder& recorder);

  /// For the observer's thread. `now` and `pause`, the time until the next call, are in seconds.
  void update(const kernel::ThreadState& main, double now, double pause);
  void publish_limits();

  /// Safe in a signal handler. Returns false if the process is departing already: what follows, such as a
  /// handler that calls abort, is then a consequence.
  bool note_departure(format::Departure how, int code) noexcept;

 private:
  /// Measures a rise over the last poll and over the last second or so.
  class Rise {
   public:
    format::Vitals::Memory add(double bytes, double now);

   private:
    struct Reading {
      double bytes = 0;
      double time = 0;
    };
    std::optional<Reading> last_;
    std::array<Reading, 2> earlier_{};
  };

  Recorder& recorder_;
  /// Null if the block had no room.
  format::Vitals* const record_;
  bool has_found_group_ = false;
  std::optional<MemoryGroup> group_;
  std::uint32_t oom_kills_before_ = 0;
  Rise resident_;
  Rise address_space_;
};

}  // namespace taushim
