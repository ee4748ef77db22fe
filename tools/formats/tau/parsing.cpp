#include "tools/formats/tau/parsing.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"
#include "core/format/rank_file.hpp"

namespace taushim::tau {
namespace {

// Keeps a count, or microseconds as nanoseconds, well within 64 bits.
double amount_of(double value) {
  if (!std::isfinite(value) || value > 1e15)
    throw FormatError(fmt::format("{} is no count or time: the limit is 1e15", value));
  return std::max(0.0, value);  // TAU's own subtractions can go below zero.
}

}  // namespace

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
    const auto [end, error] = std::from_chars(word.begin(), word.end(), numbers.emplace_back());
    if (error != std::errc() || end != word.end())
      throw FormatError(fmt::format("`{}` is not a number", word.substr(0, 40)));
    text.remove_prefix(word.size());
  }
  return numbers;
}

bool is_time_metric(std::string_view name) { return upper_case(name).find("TIME") != std::string::npos; }

std::size_t time_metric_among(const std::vector<std::string>& names) {
  const auto worth = [](const std::string& name) {
    const std::string upper = upper_case(name);
    // ParaProf's derived metrics are formulas, such as `PAPI_FP_OPS / TIME`.
    if (!is_time_metric(upper) || upper.find_first_of("/*(") != std::string::npos) return 0;
    return upper.find("CPU") == std::string::npos && upper.find("VIRTUAL") == std::string::npos ? 2 : 1;
  };
  const auto best =
      std::max_element(names.begin(), names.end(), [&](auto& a, auto& b) { return worth(a) < worth(b); });
  if (best == names.end() || worth(*best) == 0)
    throw FormatError("none of its metrics is a time, and only time can be shown");
  return static_cast<std::size_t>(best - names.begin());
}

void add_timer_row(ThreadProfile& profile, std::string_view name, std::string_view group,
                   const std::array<double, 4>& columns) {
  TimerRow& row = profile.timers[std::string(trim(name))];
  row.group = group;
  row.calls += static_cast<std::uint64_t>(amount_of(columns[0]));
  row.child_calls += static_cast<std::uint64_t>(amount_of(columns[1]));
  row.exclusive_microseconds += amount_of(columns[2]);
  row.inclusive_microseconds += amount_of(columns[3]);
}

void add_event_row(ThreadProfile& profile, std::string_view name, const double* columns) {
  const double samples = amount_of(columns[0]);
  profile.events[std::string(trim(name))].merge(
      {static_cast<std::uint64_t>(samples), samples * columns[3], columns[2], columns[1]});
}

pugi::xml_parse_result parse_xml(pugi::xml_document& document, std::string_view text, unsigned options) {
  options |= pugi::parse_default | pugi::parse_ws_pcdata_single;
  const auto result = document.load_buffer(text.data(), text.size(), options, pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  return result;
}

void add_attributes(Metadata& metadata, const pugi::xml_node& element) {
  for (const pugi::xml_node& attribute : element.children("attribute")) {
    metadata.emplace(attribute.child_value("name"), attribute.child_value("value"));
  }
}

}  // namespace taushim::tau
