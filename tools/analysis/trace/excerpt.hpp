#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/analysis/trace/event_store.hpp"
#include "tools/analysis/trace/progress.hpp"
#include "tools/analysis/trace/timeline.hpp"

namespace taushim::trace {

/// A span of time, counted from `Trace::start`. It includes both ends.
struct Window {
  Nanoseconds from = 0;
  Nanoseconds until = UINT64_MAX;

  [[nodiscard]] bool is_whole() const { return from == 0 && until == UINT64_MAX; }
};

/// How long the trace lasts.
Nanoseconds length_of(const Trace& trace);

/// The part of a timeline in a window. Calls that cross an edge are cut there, and the ends of messages and
/// requests that began before it are left out.
class Excerpt {
 public:
  /// `activity` labels the progress; if it is empty, none is shown.
  Excerpt(const Trace& trace, Window window, std::string activity);

  /// Null at the end; valid until the next call.
  const Event* next();
  /// All events, a stream for each location.
  EventStore by_location();

  [[nodiscard]] const Trace& trace() const { return trace_; }
  /// The nearest time in the window.
  [[nodiscard]] Nanoseconds clamp(Nanoseconds time) const;
  [[nodiscard]] const Timeline::Totals& totals() const { return timeline_.totals(); }

 private:
  void take(const Event* event);
  void cut_open_calls(Kind kind, Nanoseconds time);

  const Trace& trace_;
  Timeline timeline_;
  Nanoseconds from_;
  Nanoseconds until_;
  std::optional<Progress> progress_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  /// The sites of each location's open calls.
  std::vector<std::vector<std::uint32_t>> open_;
  std::vector<Event> ready_;
  std::size_t taken_ = 0;
};

/// A call's bytes outside point-to-point messages, and its failed polls. Formats attach them to its exit.
struct CallTotals {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t failed_polls = 0;
  Nanoseconds in_polls = 0;

  void add(const Event& event);
};

}  // namespace taushim::trace
