#pragma once

#include <map>
#include <vector>

#include "tools/analysis/trace/timeline.hpp"

namespace taushim::trace {

class ListCursor final : public Cursor {
 public:
  explicit ListCursor(std::vector<Event> events)
      : events_(std::make_shared<const std::vector<Event>>(std::move(events))) {}

  bool next(Event& event) override {
    if (next_ == events_->size()) return false;
    event = (*events_)[next_++];
    return true;
  }
  [[nodiscard]] std::unique_ptr<Cursor> clone() const override { return std::make_unique<ListCursor>(*this); }

 private:
  std::shared_ptr<const std::vector<Event>> events_;
  std::size_t next_ = 0;
};

/// Builds a trace call by call. Every call is at site 1.
class MadeUpTrace {
 public:
  struct Thread {
    int rank;
    std::uint32_t thread = 0;
    auto operator<=>(const Thread&) const = default;
  };

  void call(Thread where, Nanoseconds from, Nanoseconds to, const std::vector<Event>& details = {}) {
    std::vector<Event>& events = threads_[where];
    events.push_back({Kind::enter, {.site = 1, .time = from}});
    for (Event detail : details) {
      const bool ends =
          detail.kind == Kind::receive || detail.kind == Kind::completed || detail.kind == Kind::cancelled;
      detail.at = {.site = 1, .time = ends ? to : from};
      events.push_back(detail);
    }
    events.push_back({Kind::leave, {.site = 1, .time = to}});
  }

  [[nodiscard]] Trace finish() const {
    Trace trace;
    trace.sites.push_back({.name = "MPI_Call", .group = "MPI", .is_mpi = true, .tau_name = "MPI_Call()  "});
    trace.communicators.resize(3);
    for (const auto& [where, events] : threads_) {
      trace.processes[where.rank];
      trace.locations.push_back({where.rank, where.thread, events.front().at.time, events.back().at.time,
                                 false, std::make_unique<ListCursor>(events)});
    }
    return trace;
  }

 private:
  std::map<Thread, std::vector<Event>> threads_;
};

inline std::vector<Event> all_events(Timeline& timeline) {
  std::vector<Event> events;
  while (const Event* const event = timeline.next()) events.push_back(*event);
  return events;
}

inline std::vector<Event> events_of_kind(const Trace& trace, Kind kind,
                                         Timeline::Times times = Timeline::Times::causal) {
  Timeline timeline(trace, times);
  std::vector<Event> events = all_events(timeline);
  std::erase_if(events, [&](const Event& event) { return event.kind != kind; });
  return events;
}

}  // namespace taushim::trace
