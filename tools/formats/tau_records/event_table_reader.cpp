#include "tools/formats/tau_records/event_table_reader.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim::tau {
namespace {

constexpr std::string_view kSeparators = " \t";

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

}  // namespace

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
  const std::string text = read_file(path, std::size_t{256} << 20);  // Over two million definitions.
  try {
    return parse_event_table(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path.native(), error.what()));
  }
}

}  // namespace taushim::tau
