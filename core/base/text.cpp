#include "core/base/text.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <array>
#include <charconv>
#include <iterator>

namespace taushim {
namespace {

// Bytes that are not UTF-8 become the replacement character.
std::u32string code_points(std::string_view text) {
  std::string padded(text);
  padded += ' ';  // utfcpp throws if the text ends inside a sequence.
  std::string valid;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  std::u32string points;
  utf8::utf8to32(valid.begin(), valid.end() - 1, std::back_inserter(points));
  return points;
}

bool is_control(char32_t point) { return point < 0x20 || (point >= 0x7f && point < 0xa0); }

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // Comes with text pasted from a web page.
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return upper;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::optional<double> number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + label.size()));
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return static_cast<double>(number);
}

std::optional<int> integer_in(std::string_view word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  if (utf8::starts_with_bom(text.begin(), text.end())) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  }
  return lines;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char32_t point : code_points(text)) {
    if (point == '\n') {
      shown += "\\n";
    } else if (is_control(point)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned>(point));
    } else {
      utf8::append(point, std::back_inserter(shown));
    }
  }
  return shown;
}

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char32_t point : code_points(text)) {
    const bool is_blank = point == '\t' || point == '\n' || point == '\r';
    switch (point) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&apos;"; break;
      default:
        if ((point < 0x20 && !is_blank) || point == 0xfffe || point == 0xffff) {
          escaped += "&#xfffd;";  // XML has no way to spell these.
        } else if (is_blank || point >= 0x7f) {
          escaped += fmt::format("&#x{:x};", static_cast<unsigned>(point));
        } else {
          escaped += static_cast<char>(point);
        }
    }
  }
  return escaped;
}

std::string readable_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  double value = static_cast<double>(bytes) / 1024;
  for (std::uint64_t whole = bytes / 1024; whole >= 1024; whole /= 1024, ++unit) value /= 1024;
  return fmt::format("{} {}", three_digits(value), kUnits.at(unit));
}

std::string readable_seconds(double seconds) {
  if (seconds <= 0) return "0 s";
  if (seconds < 0.9995e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return three_digits(seconds * 1e6) + " us";
  if (seconds < 0.9995) return three_digits(seconds * 1e3) + " ms";
  return three_digits(seconds) + " s";
}

std::string number_ranges(const std::vector<int>& sorted) {
  std::string text;
  for (std::size_t first = 0; first < sorted.size();) {
    std::size_t last = first;
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", sorted[first]);
    if (last > first) text += fmt::format("-{}", sorted[last]);
    first = last + 1;
  }
  return text;
}

int count_in_ranges(std::string_view ranges) {
  int count = 0;
  for (const std::string_view range : split(trim(ranges), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = integer_in(ends.front()), last = integer_in(ends.back());
    if (!first || !last || *last < *first || *last > (1 << 20)) return 0;
    count += *last - *first + 1;
  }
  return count;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string_view> stat_fields(std::string_view text) {
  // The program's name comes before these fields, and may contain any character.
  const std::size_t name_end = text.rfind(") ");
  return name_end == std::string_view::npos ? std::vector<std::string_view>()
                                            : split(text.substr(name_end + 2), ' ');
}

}  // namespace taushim
