#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/tau/event_table.hpp"

namespace taushim::tau {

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

}  // namespace taushim::tau
