#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/output.hpp"

namespace taushim::tau {

/// The ids in a single rank's table. Merging may renumber them, so readers go by `EventDefinition`.
enum ReservedEvent : std::int32_t {
  kUnknownEvent = 0,
  kInitEvent = 60000,
  kFlushCloseEvent = 60003,
  kWallClockEvent = 60005,
  kSendEvent = 60007,
  kReceiveEvent = 60008,
};

enum class EventKind : std::uint8_t { timer, user_event, message, none };

/// How an event table spells each `EventKind`, and the word that ends its first line.
constexpr std::array<std::string_view, 4> kKindWords = {"EntryExit", "TriggerValue", "par", "none"};
constexpr std::string_view kTableWord = "dynamic_trace_events";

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

EventDefinitions reserved_events();

/// Replaces characters that would break a line or its quotes.
void write_event_table(Output& out, const EventDefinitions& definitions);

/// Numbers events by their name and kind. An event keeps the group and tag of its first definition.
class EventTable {
 public:
  EventTable();

  /// `name` includes the timer's type, as in a profile.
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
