#include "core/runtime/job/end/destinations.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/format/tau/earlier_files.hpp"
#include "core/runtime/job/end/other_tau.hpp"

namespace taushim {

Destinations Destinations::prepare(const Path& run, const Path& start_folder, const Settings& settings,
                                   Notices& notices) {
  const auto choose = [&](bool wanted, const std::string& chosen, std::string_view variable) {
    if (!wanted || chosen.empty()) return run;
    const auto folder = notices.attempt(fmt::format("{} is ignored", variable), [&] {
      Path path = folder_from(start_folder, chosen);
      make_folders(path);
      if (files::access(path, W_OK | X_OK) != 0) throw_file_error("write in", path);
      return path;
    });
    return folder.value_or(run);
  };
  const bool is_asked = !settings.profile_dir.empty() || !settings.trace_dir.empty();
  if (is_asked && notices.attempt("the program is not searched for TAU", has_real_tau).value_or(false)) {
    notices.add(
        "the program has TAU too, so PROFILEDIR and TRACEDIR are left to it; taushim's files are in its "
        "run's folder");
    return {run, run, run};
  }
  return {run,
          choose(settings.profile_format_for(1) != ProfileFormat::none, settings.profile_dir, "PROFILEDIR"),
          choose(settings.trace, settings.trace_dir, "TRACEDIR")};
}

void Destinations::set_earlier_files_aside(const Settings& settings, Notices& notices) const {
  const auto clear = [&](const Path& folder, TauFiles kind, std::string_view noun) {
    if (folder == run) return;
    notices.attempt(fmt::format("an earlier run's {} stay beside this run's", noun), [&] {
      const Path aside = taushim::set_earlier_files_aside(folder, kind);
      if (!aside.empty()) notices.add(fmt::format("moved an earlier run's {} to {}", noun, aside.native()));
    });
  };
  if (settings.profile_format_for(1) != ProfileFormat::none) clear(profiles, TauFiles::profiles, "profiles");
  if (settings.trace) clear(traces, TauFiles::traces, "traces");
}

}  // namespace taushim
