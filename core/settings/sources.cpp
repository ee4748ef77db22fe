#include "core/settings/sources.hpp"

#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "core/base/text.hpp"

namespace taushim {
namespace {

using Complaints = std::vector<std::string>;

// Opening a pipe would block the job.
std::string read_typed_file(const Path& path) {
  constexpr std::size_t kLargest = 1 << 20;
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored))
    throw std::runtime_error(path.native() + " is a pipe, which ranks cannot share");
  std::string text = read_file(path, kLargest);
  if (text.find('\0') != std::string::npos) throw std::runtime_error(path.native() + " is not UTF-8 text");
  return text;
}

void override_from(const Path& path, Environment& environment, Complaints& complaints) {
  const std::string text = read_typed_file(path);
  std::set<std::string> seen;
  int number = 0;
  for (std::string_view line : lines_of(text)) {
    ++number;
    line = trim(line.substr(0, line.find('#')));
    if (line.starts_with("export ")) line.remove_prefix(7);
    if (line.empty()) continue;
    const std::size_t equals = line.find('=');
    const std::string key = upper_case(trim(line.substr(0, equals)));
    if (equals == std::string_view::npos ||
        !(key.starts_with("TAU") || key == "PROFILEDIR" || key == "TRACEDIR")) {
      complaints.push_back(
          fmt::format("{}:{}: expected SETTING=value; ignoring {:.60}", path.native(), number, line));
    } else if (seen.insert(key).second) {
      environment[key] = line.substr(equals + 1);
    }
  }
  environment["TAU_CONF"] = path;
}

void apply_conf(Environment& environment, const Path& program_folder, Complaints& complaints) {
  const Path named =
      parse_settings({{"TAU_CONF", std::string(value_of(environment, "TAU_CONF"))}}).settings.conf;
  for (const Path& path : {named.empty() ? "tau.conf" : named, program_folder / "tau.conf"}) {
    std::error_code ignored;
    if (path != named && !std::filesystem::exists(path, ignored)) continue;
    try {
      return override_from(path, environment, complaints);
    } catch (const std::runtime_error& error) {
      complaints.push_back(
          fmt::format("{} is ignored: {}", path == named ? "TAU_CONF" : "tau.conf", error.what()));
    }
  }
}

}  // namespace

ParsedSettings load_settings(Environment environment, const Path& program_folder) {
  Complaints complaints;
  apply_conf(environment, program_folder, complaints);
  ParsedSettings parsed = parse_settings(environment);
  parsed.complaints.insert(parsed.complaints.begin(), complaints.begin(), complaints.end());
  const std::string& select_file = parsed.settings.select_file;
  try {
    if (!select_file.empty()) parsed.settings.selection = Selection(read_typed_file(select_file));
  } catch (const std::invalid_argument& error) {
    parsed.complaints.push_back(fmt::format("TAU_SELECT_FILE is ignored: {}: {}", select_file, error.what()));
  } catch (const std::runtime_error& error) {
    parsed.complaints.push_back(fmt::format("TAU_SELECT_FILE is ignored: {}", error.what()));
  }
  return parsed;
}

}  // namespace taushim
