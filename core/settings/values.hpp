#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Values as users type them. A bad one throws std::invalid_argument, which says what was expected.
namespace taushim {

bool parse_switch(std::string_view text);

/// Also takes `1e6`, as TAU does.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

/// `512M`, `1.5 GiB`, `4096`; units are powers of 1024.
std::uint64_t parse_size(std::string_view text);
std::string spell_size(std::uint64_t bytes);

/// `5m`, `200 ms`, `1.5h`, `off`; a bare number counts in `bare_unit`.
std::chrono::microseconds parse_duration(std::string_view text, std::chrono::microseconds bare_unit);
std::string spell_duration(std::chrono::microseconds duration);

/// TAU's `<key=value:key=value>`, with or without the brackets.
std::vector<std::pair<std::string, std::string>> parse_pairs(std::string_view text);

}  // namespace taushim
