#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// What the writers of tables share.
namespace taushim {

using Json = nlohmann::ordered_json;

/// ASCII on one line. Bytes that are not UTF-8 become the replacement character.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// Whether no format needs to quote or escape it, as is so for nearly every name.
inline bool is_plain_text(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) {
    return letter > ' ' && letter < '\x7f' && letter != '"' && letter != '\\' && letter != ',' &&
           letter != ';';
  });
}

/// As `{:.9f}` would, at a fraction of the cost: a large job's tables have millions.
void append_seconds(std::string& line, double seconds);
void append_count(std::string& line, std::uint64_t count);

}  // namespace taushim
