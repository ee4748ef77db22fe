#include "core/format/tau/event_table.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim::tau {
namespace {

std::string without_line_breakers(std::string_view text, std::size_t longest) {
  std::string safe(text.substr(0, longest));
  for (char& letter : safe) {
    if (letter == '"') letter = '\'';
    if (letter == '\n' || letter == '\r' || letter == '\0') letter = ' ';
  }
  return safe;
}

// The first of the groups, as one word of at most 63 bytes.
std::string group_word(std::string_view groups) {
  std::string word = without_line_breakers(trim(groups.substr(0, groups.find('|'))), 63);
  std::replace_if(
      word.begin(), word.end(), [](unsigned char letter) { return letter <= ' '; }, '_');
  return word.empty() ? "TAU_DEFAULT" : word;
}

}  // namespace

EventDefinitions reserved_events() {
  return {{kUnknownEvent, {"TAUEVENT", 0, ".TAU <unknown event>", EventKind::user_event}},
          {kInitEvent, {"TRACER", 0, "EV_INIT", EventKind::none}},
          {kFlushCloseEvent, {"TRACER", 0, "FLUSH_CLOSE", EventKind::none}},
          {kWallClockEvent, {"TRACER", 0, "WALL_CLOCK", EventKind::none}},
          {kSendEvent, {"TAU_MESSAGE", -7, "MESSAGE_SEND", EventKind::message}},
          {kReceiveEvent, {"TAU_MESSAGE", -8, "MESSAGE_RECV", EventKind::message}}};
}

void write_event_table(Output& out, const EventDefinitions& definitions) {
  constexpr std::size_t kLongestName = 65000;  // TAU's readers take lines under 64 KiB.
  out.print("{} {}\n# FunctionId Group Tag \"Name Type\" Parameters\n", definitions.size(), kTableWord);
  for (const auto& [id, event] : definitions) {
    out.print("{} {} {} \"{}\" {}\n", id, group_word(event.group), event.tag,
              without_line_breakers(event.name, kLongestName),
              kKindWords[static_cast<std::size_t>(event.kind)]);
  }
}

EventTable::EventTable() : definitions_(reserved_events()) {
  for (const auto& [id, event] : definitions_) ids_[{event.name, event.kind}] = id;
}

std::int32_t EventTable::timer(std::string_view name, std::string_view group) {
  // TAU writes the name, a blank and the type. An MPI timer's name already ends in blanks.
  return define(
      {std::string(group), 0, fmt::format("{}{}", name, name.ends_with(' ') ? "" : " "), EventKind::timer});
}

std::int32_t EventTable::user_event(std::string_view name, bool is_monotonic) {
  return define({"TAUEVENT", is_monotonic ? 1 : 0, std::string(name), EventKind::user_event});
}

std::int32_t EventTable::define(const EventDefinition& definition) {
  const auto [entry, is_new] = ids_.try_emplace({definition.name, definition.kind}, 0);
  if (is_new) {
    ++last_id_;
    if (last_id_ == kInitEvent || last_id_ == 70000) last_id_ += 10;  // Ranges that TAU keeps for itself.
    entry->second = last_id_;
    definitions_[last_id_] = definition;
  }
  return entry->second;
}

}  // namespace taushim::tau
