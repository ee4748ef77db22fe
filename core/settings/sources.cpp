#include "core/settings/sources.hpp"

#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "core/base/ownership.hpp"
#include "core/base/text.hpp"
#include "core/settings/shell_value.hpp"

namespace taushim {
namespace {

using Complaints = std::vector<std::string>;

std::string read_typed_file(const Path& path) {
  constexpr std::size_t kLargest = 1 << 20;
  std::string text = read_file(path, kLargest);
  if (text.find('\0') != std::string::npos) throw std::runtime_error(path.native() + " is not UTF-8 text");
  return text;
}

// To TAU every # starts a comment, and to a shell only one after a blank. TAU's reading is used if only it
// gives a valid value, as in TAU_TRACE=1#on.
std::string value_for(const std::string& key, std::string_view typed, const Environment& environment) {
  std::string value = shell_value(typed, environment);
  const std::size_t mark = value.find('#');
  const auto is_valid = [&](const std::string& text) {
    return parse_settings({{key, text}}).complaints.empty();
  };
  if (mark != std::string::npos && !is_valid(value) && is_valid(value.substr(0, mark))) value.resize(mark);
  return value;
}

// A value may name the variables of `known`, and the file's earlier settings.
Environment settings_in(const Path& path, Environment known, Complaints& complaints) {
  const std::string text = read_typed_file(path);
  Environment found;
  std::set<std::string> seen;
  int number = 0;
  for (std::string_view line : lines_of(text)) {
    ++number;
    if (line.starts_with("export ")) line.remove_prefix(7);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = line.find('=');
    const std::string key = upper_case(trim(line.substr(0, equals)));
    if (equals == std::string_view::npos ||
        !(key.starts_with("TAU") || key == "PROFILEDIR" || key == "TRACEDIR")) {
      complaints.push_back(
          fmt::format("{}:{}: expected SETTING=value; ignoring {:.60}", path.native(), number, line));
    } else if (seen.insert(key).second) {
      try {
        std::string value = value_for(key, line.substr(equals + 1), known);
        known[key] = value;
        found[key] = std::move(value);
      } catch (const std::invalid_argument& cause) {
        complaints.push_back(
            fmt::format("{}:{}: {}; ignoring {:.60}", path.native(), number, cause.what(), line));
      }
    }
  }
  return found;
}

// Anyone may leave a tau.conf in a shared folder. It must neither redirect this user's results, nor copy this
// user's environment variables into them.
Environment settings_in_anothers_file(const Path& path, Complaints& complaints) {
  const std::size_t earlier_complaints = complaints.size();
  Environment found = settings_in(path, {}, complaints);
  const std::size_t folders =
      found.erase("TAUSHIM_DIR") + found.erase("PROFILEDIR") + found.erase("TRACEDIR");
  if (folders != 0 || complaints.size() != earlier_complaints) {
    complaints.push_back(fmt::format(
        "another user can write {}, so it may not choose folders or read variables; name it in TAU_CONF to "
        "trust it",
        path.native()));
  }
  return found;
}

Environment site_defaults(const Path& path, const Environment& environment, Complaints& complaints) {
  if (std::error_code error; path.empty() || (!std::filesystem::exists(path, error) && !error)) return {};
  try {
    Environment found = settings_in(path, environment, complaints);
    if (found.erase("TAU_CONF") != 0)
      complaints.push_back(path.native() + ": TAU_CONF is the user's to set, and is ignored");
    for (const std::string& complaint : parse_settings(found).complaints)
      complaints.push_back(fmt::format("{}: {}", path.native(), complaint));
    return found;
  } catch (const std::runtime_error& error) {
    complaints.push_back(fmt::format("the site's defaults are ignored: {}", error.what()));
    return {};
  }
}

void apply_conf(Environment& environment, const Path& program_folder, Complaints& complaints) {
  const Path named = parse_settings(environment).settings.conf;
  for (const Path& path : {named.empty() ? "tau.conf" : named, program_folder / "tau.conf"}) {
    std::error_code ignored;
    if (path != named && !std::filesystem::exists(path, ignored)) continue;
    try {
      Environment found = path == named || is_trusted_file(path)
                              ? settings_in(path, environment, complaints)
                              : settings_in_anothers_file(path, complaints);
      found["TAU_CONF"] = path;
      for (auto& [name, value] : found) environment[name] = std::move(value);
      return;
    } catch (const std::runtime_error& error) {
      complaints.push_back(
          fmt::format("{} is ignored: {}", path == named ? "TAU_CONF" : "tau.conf", error.what()));
    }
  }
}

}  // namespace

Path site_file_for(const Path& command) {
  const Path prefix = command.parent_path().parent_path();
  return (prefix == "/usr" ? "/" : prefix) / "etc" / "taushim.conf";
}

ParsedSettings load_settings(Environment environment, const Path& program_folder, const Path& site_file) {
  Complaints complaints;
  const Environment defaults = site_defaults(site_file, environment, complaints);
  apply_conf(environment, program_folder, complaints);
  ParsedSettings parsed = parse_settings(environment, defaults);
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
