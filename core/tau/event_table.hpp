#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/output.hpp"

namespace taushim::tau {

/// The ids that a rank's own table has. Merging may renumber them, so readers go by `EventDefinition`.
enum ReservedEvent : std::int32_t {
  kUnknownEvent = 0,
  kInitEvent = 60000,
  kFlushCloseEvent = 60003,
  kWallClockEvent = 60005,
  kSendEvent = 60007,
  kReceiveEvent = 60008,
};

/// `EntryExit`, `TriggerValue`, `par` and `none`.
enum class EventKind : std::uint8_t { timer, user_event, message, none };

struct EventDefinition {
  std::string group;
  std::int32_t tag = 0;
  /// Without its quotes, and with its trailing blanks.
  std::string name;
  EventKind kind = EventKind::none;
  bool operator==(const EventDefinition&) const = default;

  [[nodiscard]] bool is_send() const { return kind != EventKind::timer && tag == -7; }
  [[nodiscard]] bool is_receive() const { return kind != EventKind::timer && tag == -8; }
};

using EventDefinitions = std::map<std::int32_t, EventDefinition>;

/// Those of `ReservedEvent`.
EventDefinitions reserved_events();

/// Replaces whatever would break a line or its quotes.
void write_event_table(Output& out, const EventDefinitions& definitions);

struct ParsedEventTable {
  /// In the file's order.
  std::vector<std::pair<std::int32_t, EventDefinition>> definitions;
  /// The first line that was skipped since it is no definition, or zero.
  std::size_t bad_line = 0;
};

/// Ignores the count, which TAU gets wrong. Throws std::runtime_error if `text` is no event table.
ParsedEventTable parse_event_table(std::string_view text);
/// As above; the error names the file.
ParsedEventTable read_event_table(const Path& path);

/// Numbers events by their name and kind; the first group and tag stay.
class EventTable {
 public:
  EventTable();

  /// `name` with its type, as in a profile.
  std::int32_t timer(std::string_view name, std::string_view group);
  std::int32_t user_event(std::string_view name, bool is_monotonic = false);
  std::int32_t define(const EventDefinition& definition);

  [[nodiscard]] const EventDefinition& at(std::int32_t id) const { return definitions_.at(id); }
  void write(Output& out) const { write_event_table(out, definitions_); }

 private:
  EventDefinitions definitions_;
  std::map<std::pair<std::string, EventKind>, std::int32_t> ids_;
  std::int32_t last_id_ = 0;
};

}  // namespace taushim::tau
