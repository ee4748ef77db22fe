#include "tools/cli/dates.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>
#include <stdexcept>

#include "core/base/clock.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

// `m` is no unit, since whoever means months by it would prune all but the last minutes.
std::optional<double> age_in(std::string_view text) {
  struct AgeUnit {
    std::string_view symbol;
    std::string_view word;
    double seconds;
  };
  constexpr double kDay = 86400;
  constexpr auto kUnits = std::to_array<AgeUnit>({{"S", "SECOND", 1},
                                                  {"MIN", "MINUTE", 60},
                                                  {"H", "HOUR", 3600},
                                                  {"D", "DAY", kDay},
                                                  {"", "", kDay},
                                                  {"W", "WEEK", 7 * kDay},
                                                  {"MO", "MONTH", 30.44 * kDay},
                                                  {"Y", "YEAR", 365.25 * kDay}});
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string typed = upper_case(trim({end, text.end()}));
  for (const auto& [symbol, word, seconds] : kUnits) {
    if (typed == symbol || typed == word || typed == std::string(word) + "S") return number * seconds;
  }
  return std::nullopt;
}

double seconds_ago(double age) { return static_cast<double>(epoch_nanoseconds()) / 1e9 - age; }

}  // namespace

double time_ago(const std::string& text) {
  const std::optional<double> age = age_in(trim(text));
  if (!age) throw std::invalid_argument("an age such as 12h, 90d, 6mo or 2y");
  return seconds_ago(*age);
}

std::pair<double, double> period_in(const std::string& text) {
  constexpr auto kForms =
      std::to_array<std::pair<const char*, int std::tm::*>>({{"%Y-%m-%d %H:%M:%S", &std::tm::tm_sec},
                                                             {"%Y-%m-%d %H:%M", &std::tm::tm_min},
                                                             {"%Y-%m-%d", &std::tm::tm_mday},
                                                             {"%Y-%m", &std::tm::tm_mon},
                                                             {"%Y", &std::tm::tm_year}});
  std::string plain = replace_all(replace_all(upper_case(trim(text)), "T", " "), "/", "-");
  const bool is_utc = plain.ends_with('Z');
  if (is_utc) plain.pop_back();
  const auto seconds_at = [&](std::tm& time) {
    return static_cast<double>(is_utc ? timegm(&time) : std::mktime(&time));
  };
  for (const auto& [form, last_field] : kForms) {
    std::tm start{.tm_mday = 1, .tm_isdst = -1};
    const char* const rest = strptime(plain.c_str(), form, &start);
    if (rest == nullptr || *rest != '\0' || start.tm_year < 70) continue;
    std::tm end = start;
    ++(end.*last_field);
    const int day = start.tm_mday;
    const std::pair period(seconds_at(start), seconds_at(end));
    if (start.tm_mday == day) return period;
  }
  const std::optional<double> age = age_in(trim(text));
  if (!age) throw std::invalid_argument("a date such as 2026-03-09 or 2026-03, or an age such as 30d");
  return {seconds_ago(*age), seconds_ago(*age)};
}

}  // namespace taushim
