#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "core/format/tau/trace_thread.hpp"
#include "core/format/trace/trace.hpp"

// Traces in TAU's format. The job, `convert` and `trace merge` all write theirs through this.
namespace taushim::tau {

/// One warning for each kind of value that TAU's fields could not hold, and one for a truncated trace.
using Warnings = std::set<std::string>;

/// Gives a trace's sites and counters their ids in an event table, as they are first asked for.
class EventIds {
 public:
  EventIds(const trace::Trace& trace, EventTable& table) : trace_(trace), table_(table) {}

  const SiteEvents& site(std::uint32_t index);
  std::int32_t counter(std::uint32_t index);
  EventTable& table() { return table_; }

 private:
  const trace::Trace& trace_;
  EventTable& table_;
  std::unordered_map<std::uint32_t, SiteEvents> sites_;
  std::unordered_map<std::uint32_t, std::int32_t> counters_;
};

/// The events of one location that are to be written: all that it recorded, or a part of a timeline.
struct ThreadEvents {
  std::unique_ptr<trace::Cursor> cursor;
  trace::Nanoseconds start = 0;
  trace::Nanoseconds end = 0;
};

/// Turns one thread's events into TAU's records, an event at a time.
class ThreadExport {
 public:
  struct Options {
    bool has_messages = true;
    /// The limit on the number of records.
    std::uint64_t room = UINT64_MAX;
  };

  /// A rank's `metadata` goes with its thread 0.
  ThreadExport(const trace::Trace& trace, const trace::Location& location, ThreadEvents events,
               const Metadata& metadata, Options options, EventIds& ids, Warnings& warnings,
               ThreadRecords::Sink sink);

  /// Returns false, having written nothing, once the last record is out.
  bool write_next();
  [[nodiscard]] bool is_full() const { return records_.is_full(); }

 private:
  void write(const trace::Event& event);

  ThreadEvents events_;
  bool is_truncated_;
  bool has_messages_;
  EventIds& ids_;
  Warnings& warnings_;
  ThreadRecords records_;
  trace::Event event_;
};

/// Whether the location's rank and thread fit TAU's fields. If not, it adds a warning.
bool can_name(const trace::Location& location, Warnings& warnings);

struct RankOutput {
  Path folder;
  Metadata metadata;
  /// Overrides the layout in the run's settings.
  std::optional<TraceLayout> layout;
  /// If empty, each location's events are written whole and as recorded.
  std::function<ThreadEvents(const trace::Location&)> events_of;
};

/// Writes `tautrace.N.0.T.trc` for each of one rank's `locations`, and its `events.N.edf`.
void write_rank_trace(const trace::Trace& trace, std::span<const trace::Location> locations,
                      const RankOutput& output, Warnings& warnings);

/// Writes one rank's TAU trace at the end of its job, from its journals in `run`.
Warnings export_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                      const Path& run, const Path& folder);

}  // namespace taushim::tau
