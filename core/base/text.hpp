#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Nothing here depends on the locale, which belongs to the application.
namespace taushim {

std::string_view trim(std::string_view text);
std::string upper_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// What follows the last slash, or all of `path`.
inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
/// Nothing unless all of `word` is a decimal integer.
std::optional<int> integer_in(std::string_view word);
/// The whole number that follows the first `label`, as in the kernel's files.
std::optional<double> number_after(std::string_view text, std::string_view label);

/// The trimmed lines of a file that a user saved, whatever its line ends and byte-order mark.
std::vector<std::string_view> lines_of(std::string_view text);

/// Valid UTF-8 on one line, safe for a terminal: control characters are spelt out as `\n` or `\x1b`.
std::string printable(std::string_view text);

/// Pure ASCII on one line, as ParaProf needs it.
std::string xml_escaped(std::string_view text);

/// "1.50 MiB"
std::string readable_bytes(std::uint64_t bytes);
/// "12.3 ms"
std::string readable_seconds(double seconds);
/// "0-3,7" for sorted numbers.
std::string number_ranges(const std::vector<int>& sorted);
/// How many numbers such a text lists. Zero for any other text.
int count_in_ranges(std::string_view ranges);
/// "1 rank", "2 ranks"
std::string counted(std::uint64_t count, std::string_view noun);

/// The fields of a `stat` file of /proc, from the state onwards. Empty for any other text.
std::vector<std::string_view> stat_fields(std::string_view text);

}  // namespace taushim
