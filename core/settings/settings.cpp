#include "core/settings/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "core/base/spelling.hpp"
#include "core/base/text.hpp"
#include "core/settings/shell_value.hpp"
#include "core/settings/store.hpp"

namespace taushim {
namespace {

// Set by TAU's environment modules for its compiler scripts; they ask nothing of a measurement.
constexpr std::array<std::string_view, 8> kBuildVariables = {
    "TAU_MAKEFILE", "TAU_OPTIONS", "TAU_ROOT", "TAU_DIR", "TAU_HOME", "TAU_PATH", "TAU_LIB", "TAU_VERSION"};

// An unsupported TAU variable needs no warning if its value asks for what we do anyway.
bool asks_for_our_behaviour(std::string_view name, std::string_view value) {
  const std::string word = upper_case(value);
  if (name == "TAU_METRICS") return word == "TIME";
  return word == "0" || word == "OFF" || word == "NO" || word == "FALSE";
}

std::string_view without_prefix(std::string_view name) {
  return name.starts_with("TAU") ? name.substr(name.find('_') + 1) : name;
}

std::string suggestion_for(std::string_view name) {
  const std::string typed = upper_case(name);
  const auto distance = [&](const Setting& setting) {
    return edit_distance(without_prefix(typed), without_prefix(setting.name));
  };
  const auto table = setting_table();
  const Setting& nearest = *std::min_element(table.begin(), table.end(),
                                             [&](auto& a, auto& b) { return distance(a) < distance(b); });
  const bool is_near = distance(nearest) <= std::min<std::size_t>(2, without_prefix(typed).size() / 3);
  return is_near ? fmt::format("; did you mean {}?", nearest.name) : "";
}

std::optional<std::string> complaint_about_unknown(std::string_view name, std::string_view value) {
  const std::string upper = upper_case(name);
  // The shim sets the first inside the launcher, and `taushim run` the second.
  if (name == "TAUSHIM_LAUNCH" || name == "TAUSHIM_COMMAND_ID") return {};
  // Other names in lower case, such as tau_max, may well be the application's.
  const auto is_meant = [&](const Setting& setting) { return setting.name == upper; };
  if (upper.starts_with("TAUSHIM_") || std::ranges::any_of(setting_table(), is_meant))
    return fmt::format("{} is not a setting and is ignored{}", name, suggestion_for(name));
  if (!name.starts_with("TAU_") || std::count(kBuildVariables.begin(), kBuildVariables.end(), name) != 0)
    return {};
  const std::string suggestion = suggestion_for(name);
  if (suggestion.empty() && asks_for_our_behaviour(name, value)) return {};
  return fmt::format("{} is not honoured and is ignored{}", name, suggestion);
}

// Quotes survive in values that come from a file or a job script's nested quoting.
std::string_view bare_value(std::string_view typed) {
  const std::string_view value = trim(typed);
  const bool quoted =
      value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return quoted ? trim(value.substr(1, value.size() - 2)) : value;
}

// Returns whether the value was taken.
bool apply_variable(const std::string& name, std::string_view typed, Settings& settings,
                    std::vector<std::string>& complaints) {
  const std::string_view value = bare_value(typed);
  if (value.empty()) return false;
  const auto table = setting_table();
  const auto setting = std::find_if(table.begin(), table.end(), [&](auto& row) { return row.name == name; });
  if (setting == table.end()) {
    if (auto complaint = complaint_about_unknown(name, value)) complaints.push_back(*complaint);
    return false;
  }
  try {
    setting->parse(settings, value);
  } catch (const std::invalid_argument& expected) {
    const std::string fallback = setting->show(settings);
    complaints.push_back(fmt::format("{}={:.80}: expected {}; {}", name, value, expected.what(),
                                     fallback.empty() ? "ignoring it" : "using " + fallback));
    return false;
  }
  if (const std::string word = name == "TAUSHIM_DIR" ? Store::unknown_field(settings.dir) : "";
      !word.empty()) {
    complaints.push_back(fmt::format("TAUSHIM_DIR keeps {:.40} as it is; the fields are {}", word,
                                     "{user}, {date}, {year}, {month} and {day}"));
  }
  return true;
}

}  // namespace

ParsedSettings parse_settings(const Environment& environment, const Environment& defaults) {
  ParsedSettings parsed;
  Settings& settings = parsed.settings;
  bool chose_message_tracking = false;
  for (const Environment* layer : {&defaults, &environment}) {
    parsed.complaints.clear();
    for (const auto& [name, value] : *layer)
      chose_message_tracking |=
          apply_variable(name, value, settings, parsed.complaints) && name == "TAU_TRACK_MESSAGE";
  }
  if (settings.all_ranks && !settings.skip_programs.empty()) {
    settings.all_ranks = false;
    parsed.complaints.emplace_back(
        "TAUSHIM_ALL_RANKS is ignored, since a rank that is skipped would hang the job; set "
        "TAUSHIM_SKIP_PROGRAMS=none to use it");
  }
  // No shell has seen a ~ that was quoted, or that came through a launcher's option.
  for (std::string* path :
       {&settings.dir, &settings.profile_dir, &settings.trace_dir, &settings.conf, &settings.select_file})
    *path = with_home_expanded(*path, environment);
  settings.callpath_depth = std::max(settings.callpath_depth, 2U);
  settings.track_message |= settings.comm_matrix || (settings.trace && !chose_message_tracking);
  return parsed;
}

}  // namespace taushim
