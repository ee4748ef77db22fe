#pragma once

#include <string>
#include <vector>

#include "tools/analysis/verdict/report.hpp"

namespace taushim {

/// What a picture of a run takes from its trace. Times are seconds since MPI_Init.
struct TraceDetail {
  struct Call {
    int rank = 0;
    /// The site's number in the survey's index.
    std::uint32_t site = 0;
    double start = 0;
    double end = 0;

    [[nodiscard]] double seconds() const { return end - start; }
  };
  struct Message {
    int sender = 0;
    int receiver = 0;
    double sent = 0;
    double received = 0;
    std::uint64_t bytes = 0;
  };
  /// The longest call at a site where ranks wait, and what some ranks did around it.
  struct Zoom {
    Call longest;
    double from = 0;
    double until = 0;
    std::vector<int> ranks;
    std::vector<Call> calls;
    std::vector<Message> messages;
    /// If there are too many calls, the shortest are left out.
    std::size_t calls_left_out = 0;
  };
  /// Calls of one of the application's timers that are too close to tell apart are one span.
  struct TimerSpan {
    std::string name;
    std::size_t depth = 0;
    double start = 0;
    double end = 0;
  };

  /// The costliest sites first.
  std::vector<Zoom> zooms;
  /// The timers and marks are those of this rank's first thread.
  int timer_rank = 0;
  std::vector<TimerSpan> timers;
  /// When MPI_Pcontrol was called.
  std::vector<double> marks;
};

/// Empty unless the report's waits come from a trace. It reads the journals of a few ranks, twice.
TraceDetail trace_detail_of(Report& report);

}  // namespace taushim
