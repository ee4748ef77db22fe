#include "tools/render/store/store_words.hpp"

#include <array>
#include <ctime>

#include "core/base/text.hpp"

namespace taushim {
namespace {

std::string date_text(double seconds, decltype(gmtime_r) split_time, const char* form) {
  const auto start = static_cast<std::time_t>(seconds);
  std::tm parts{};
  split_time(&start, &parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), form, &parts);
  return text.data();
}

}  // namespace

std::string local_date(double seconds) {
  return seconds > 0 ? date_text(seconds, localtime_r, "%F %R") : "-";
}

Json utc_date(double seconds) { return seconds > 0 ? Json(date_text(seconds, gmtime_r, "%FT%TZ")) : Json(); }

std::string hours_text(double hours) { return fmt::format("{:.{}f}", hours, hours > 0 && hours < 1 ? 4 : 1); }

std::string totals_text(const HourTotals& totals) {
  return fmt::format("{} used {} core-hours, and lost {} of them. The advice would gain up to {}.",
                     counted(totals.runs, "run"), hours_text(totals.used), hours_text(totals.lost),
                     hours_text(totals.gain));
}

}  // namespace taushim
