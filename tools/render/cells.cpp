#include "tools/render/cells.hpp"

#include <fmt/format.h>

#include <cmath>

namespace taushim {

void append_count(std::string& line, std::uint64_t count) {
  const fmt::format_int digits(count);
  line.append(digits.data(), digits.size());
}

void append_seconds(std::string& line, double seconds) {
  constexpr std::uint64_t kBillion = 1'000'000'000;
  if (seconds < 0 || seconds >= 1e9) return void(line += fmt::format("{:.9f}", seconds));
  const auto nanoseconds = static_cast<std::uint64_t>(std::llround(seconds * 1e9));
  append_count(line, nanoseconds / kBillion);
  // The added 1 keeps the fraction's leading zeros, and then becomes the point.
  const std::size_t point = line.size();
  append_count(line, kBillion + nanoseconds % kBillion);
  line[point] = '.';
}

}  // namespace taushim
