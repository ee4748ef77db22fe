#include "core/tau/event_table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim::tau {
namespace {

constexpr std::array<std::string_view, 4> kKindWords = {"EntryExit", "TriggerValue", "par", "none"};
constexpr std::string_view kTableWord = "dynamic_trace_events";
constexpr std::string_view kSeparators = " \t";

std::optional<std::int32_t> integer_in(std::string_view word) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

// There are no escapes, so a name runs from the first quote to the last.
std::optional<std::pair<std::int32_t, EventDefinition>> definition_in(std::string_view line) {
  const std::size_t open = line.find('"');
  const std::size_t close = line.rfind('"');
  if (open == close) return std::nullopt;
  const std::string_view front = trim(line.substr(0, open));
  const std::size_t after_id = front.find_first_of(kSeparators);
  const std::size_t before_tag = front.find_last_of(kSeparators);
  if (after_id == before_tag) return std::nullopt;
  const auto id = integer_in(front.substr(0, after_id));
  const auto tag = integer_in(front.substr(before_tag + 1));
  const auto kind = std::find(kKindWords.begin(), kKindWords.end(), trim(line.substr(close + 1)));
  if (!id || *id < 0 || !tag || kind == kKindWords.end()) return std::nullopt;
  return {{*id,
           {std::string(trim(front.substr(after_id, before_tag - after_id))), *tag,
            std::string(line.substr(open + 1, close - open - 1)),
            static_cast<EventKind>(kind - kKindWords.begin())}}};
}

std::string without_line_breakers(std::string_view text, std::size_t longest) {
  std::string safe(text.substr(0, longest));
  for (char& letter : safe) {
    if (letter == '"') letter = '\'';
    if (letter == '\n' || letter == '\r' || letter == '\0') letter = ' ';
  }
  return safe;
}

// One word of at most 63 bytes: of several groups, the first.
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

ParsedEventTable parse_event_table(std::string_view text) {
  if (text.empty()) throw std::runtime_error("the file is empty");
  ParsedEventTable table;
  bool has_heading = false;
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    if (!has_heading && !line.ends_with(kTableWord)) break;
    if (!std::exchange(has_heading, true)) continue;
    if (auto definition = definition_in(line)) {
      table.definitions.push_back(std::move(*definition));
    } else if (table.bad_line == 0) {
      table.bad_line = number;
    }
  }
  if (!has_heading)
    throw std::runtime_error(fmt::format("not a TAU event table: its first line lacks `{}`", kTableWord));
  return table;
}

ParsedEventTable read_event_table(const Path& path) {
  constexpr std::size_t kLargestTable = std::size_t{1} << 30;
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  if (exists(status) && !is_regular_file(status))
    throw std::runtime_error(path.native() + ": not a regular file");
  const std::string text = read_file(path, kLargestTable);
  try {
    return parse_event_table(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path.native(), error.what()));
  }
}

EventTable::EventTable() : definitions_(reserved_events()) {
  for (const auto& [id, event] : definitions_) ids_[{event.name, event.kind}] = id;
}

std::int32_t EventTable::timer(std::string_view name, std::string_view group) {
  // TAU writes name, blank, type; an MPI timer's type is the last of its two blanks.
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
