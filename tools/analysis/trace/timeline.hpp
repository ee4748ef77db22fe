#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/format/trace/event.hpp"
#include "core/format/trace/trace.hpp"

namespace taushim::trace {

/// The events of all ranks and threads in the order of time, with their relations filled in.
///
///     const Trace trace = trace_of(run);  // run_trace.hpp; it has no locations if the run was not traced
///     Timeline timeline(trace);
///     while (const Event* event = timeline.next()) ...
///
/// Memory grows with the threads and with what is in flight, not with the length of the trace, and no
/// descriptor stays open for a thread.
///
/// Messages. Between two ranks, on one communicator and with one tag, the n-th send pairs with the n-th
/// receive in the order of posting, whatever the order of completion and whether or not it had wildcards. At
/// a `receive`, `at` is the call that completed it, `origin` the one that posted it and `partner` the one
/// that sent it. So the receiver waited for a late sender from `at.entered` until `partner.entered`. The
/// sender's `send_done` has the same `message`, and may come before or after the `receive`; the sender waited
/// for a late receiver from the `at.entered` of that event until, at most, the `origin.entered` of the
/// `receive`. `partner` is unknown if the trace lacks the send, and a send's `receive` or `send_done` may
/// never come.
///
/// Collectives. One instance has the same `communicator` and `instance` on every member, of which there are
/// `Communicator::size()`; fewer come if a rank is missing or its events end early. On communicator zero,
/// and on a rank whose `Process::has_gaps`, the numbers may not agree. Times are not corrected for
/// collectives, so on skewed clocks one member may seem to leave a barrier before another enters.
///
/// Causality. Aligned clocks keep a small error, so a receive may be stamped before its send. It is then
/// moved to the time of the send. Its thread's later events move too, by an amount that fades by a 64th of
/// the time that passes, so their durations stay nearly whole.
class Timeline {
 public:
  /// With `recorded`, no event is moved. A receive may then precede its send, and is the send's `partner`.
  enum class Times : std::uint8_t { causal, recorded };

  struct Totals {
    std::uint64_t events = 0;
    std::uint64_t sends = 0;
    std::uint64_t receives = 0;
    std::uint64_t matched = 0;
    std::uint64_t moved_receives = 0;
    Nanoseconds largest_move = 0;
    /// One for each thread whose events ended early.
    std::vector<std::string> warnings;
    bool met_corruption = false;
  };

  /// `trace` must outlive this. It can be read any number of times.
  explicit Timeline(const Trace& trace, Times times = Times::causal);
  ~Timeline();

  /// Null at the end; valid until the next call. Every `enter` gets its `leave`.
  const Event* next();

  /// The totals of the events read so far. Cancelled sends do not count.
  [[nodiscard]] const Totals& totals() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace taushim::trace
