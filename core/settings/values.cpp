#include "core/settings/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::string_view kSizeUnits = "KMGT";

struct Quantity {
  double number;
  std::string unit;
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  return Quantity{number, upper_case(trim({end, text.end()}))};
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "B") return 1;
  const std::size_t power = kSizeUnits.find(unit.front());
  unit.remove_prefix(1);
  if (power == std::string_view::npos || !(unit.empty() || unit == "B" || unit == "IB")) return std::nullopt;
  return std::ldexp(1, 10 * static_cast<int>(power + 1));
}

struct TimeUnit {
  std::string_view symbol;
  std::string_view word;
  std::int64_t microseconds;
};

constexpr std::array<TimeUnit, 5> kTimeUnits = {{{"h", "HOUR", 3'600'000'000},
                                                 {"m", "MINUTE", 60'000'000},
                                                 {"s", "SECOND", 1'000'000},
                                                 {"ms", "MSEC", 1000},
                                                 {"us", "USEC", 1}}};

std::optional<std::int64_t> microseconds_per(std::string_view typed) {
  for (const TimeUnit& unit : kTimeUnits) {
    const std::string_view singular = typed.substr(0, typed.size() - (typed.ends_with('S') ? 1 : 0));
    if (typed == upper_case(unit.symbol) || singular == unit.word || singular == unit.word.substr(0, 3))
      return unit.microseconds;
  }
  return std::nullopt;
}

}  // namespace

bool parse_switch(std::string_view text) {
  const std::string word = upper_case(text);
  if (word == "1" || word == "ON" || word == "YES" || word == "TRUE") return true;
  if (word == "0" || word == "OFF" || word == "NO" || word == "FALSE") return false;
  throw std::invalid_argument("on or off");
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_quantity(text);
  if (!count || !count->unit.empty() || count->number != std::floor(count->number) ||
      count->number < static_cast<double>(least) || count->number > static_cast<double>(most)) {
    throw std::invalid_argument(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::uint64_t>(count->number);
}

std::uint64_t parse_size(std::string_view text) {
  const auto size = parse_quantity(text);
  const auto scale = size ? bytes_per(size->unit) : std::nullopt;
  if (!scale || size->number * *scale > 0x1p62) throw std::invalid_argument("a size such as 512M or 4G");
  return static_cast<std::uint64_t>(size->number * *scale);
}

std::string spell_size(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power < kSizeUnits.size(); bytes /= 1024) ++power;
  return fmt::format("{}{}", bytes, power == 0 ? "" : kSizeUnits.substr(power - 1, 1));
}

std::chrono::microseconds parse_duration(std::string_view text, std::chrono::microseconds bare_unit) {
  if (const std::string word = upper_case(text); word == "OFF" || word == "NO" || word == "FALSE") return {};
  const auto duration = parse_quantity(text);
  std::optional<std::int64_t> scale;
  if (duration) scale = duration->unit.empty() ? bare_unit.count() : microseconds_per(duration->unit);
  constexpr double kYear = 3.2e13;
  const double microseconds = scale ? duration->number * static_cast<double>(*scale) : 0;
  if (!scale || microseconds > kYear)
    throw std::invalid_argument("a time such as 200ms, 10s or 5m, up to a year");
  return std::chrono::microseconds(std::max(std::llround(microseconds), microseconds > 0 ? 1LL : 0LL));
}

std::string spell_duration(std::chrono::microseconds duration) {
  if (duration.count() == 0) return "off";
  const TimeUnit& unit = *std::find_if(kTimeUnits.begin(), kTimeUnits.end(),
                                       [&](auto& each) { return duration.count() % each.microseconds == 0; });
  return fmt::format("{}{}", duration.count() / unit.microseconds, unit.symbol);
}

std::vector<std::pair<std::string, std::string>> parse_pairs(std::string_view text) {
  if (text.starts_with('<') && text.ends_with('>')) text = text.substr(1, text.size() - 2);
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view item : split(text, ':')) {
    if (trim(item).empty()) continue;
    const std::size_t equals = item.find('=');
    const std::string_view key = trim(item.substr(0, equals));
    if (equals == std::string_view::npos || key.empty()) throw std::invalid_argument("key=value:key=value");
    pairs.emplace_back(key, trim(item.substr(equals + 1)));
  }
  return pairs;
}

}  // namespace taushim
