#include "tools/analysis/store/run_paths.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/settings/sources.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/run/run_search.hpp"
#include "tools/analysis/store/store_reader.hpp"

namespace taushim {
namespace {

// The folder of the last date that has a run of this name, or any run if the name is empty.
Path latest_folder(const Store& store, const std::string& name) {
  std::error_code ignored;
  if (!store.is_dated() || !exists(store.top(), ignored)) return store.top();
  const std::vector<std::string> runs = runs_under(store.top()).folders;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (name.empty() || Path(*run).filename() == name) return Path(*run).parent_path();
  }
  return store.top();
}

bool is_of_job(const Path& folder, std::string_view id) {
  if (const auto record = stored_record(folder, RunRecord::Depth::row)) return record->row.is_of_job(id);
  const Run run(folder);
  Metadata pairs = run.stored_metadata(run.ranks().front());
  return RunRow{.job = pairs["Batch Job ID"], .array_task = pairs["Batch Array Task"]}.is_of_job(id);
}

// A run's name begins with its batch job's id, unless the user has named it.
std::vector<Path> runs_of_batch_job(const std::string& id) {
  const Store store = store_here();
  const Path top = geteuid() == 0 ? store.root() : store.top();
  if (std::error_code ignored; !is_directory(top, ignored)) return {};
  const std::vector<std::string> all = runs_under(top).folders;
  const std::string prefix = std::string(layout::kRunPrefix) + id;
  std::vector<Path> found;
  std::ranges::copy_if(all, std::back_inserter(found), [&](std::string_view run) {
    run = file_name(run);
    return run.starts_with(prefix) &&
           (run.size() == prefix.size() || run.find_first_of(".-", prefix.size()) == prefix.size());
  });
  if (found.empty()) {
    std::ranges::copy_if(all, std::back_inserter(found), [&](const std::string& run) {
      return unless_it_throws([&] { return is_of_job(run, id); }).value_or(false);
    });
  }
  std::vector<std::pair<std::int64_t, Path>> dated;
  dated.reserve(found.size());
  for (const Path& run : found) dated.emplace_back(LaunchFile::of(run).start, run);
  std::ranges::sort(dated);
  std::ranges::transform(dated, found.begin(), [](const auto& entry) { return entry.second; });
  return found;
}

}  // namespace

ParsedSettings settings_here() {
  std::error_code ignored;
  return load_settings(current_environment(), {},
                       site_file_for(std::filesystem::read_symlink("/proc/self/exe", ignored)));
}

Store store_here() { return {{}, settings_here().settings.dir, current_environment()}; }

std::vector<Path> paths_of_runs(const std::string& typed) {
  std::error_code ignored;
  if (std::filesystem::exists(typed, ignored)) return {typed};
  if (typed.empty()) return {latest_folder(store_here(), "")};
  const std::string name = std::string(layout::kRunPrefix) + typed;
  const Path named = latest_folder(store_here(), name) / name;
  if (exists(named, ignored)) return {named.lexically_normal()};
  if (typed[0] < '0' || typed[0] > '9' || typed.find('/') != std::string::npos) return {typed};
  std::vector<Path> runs = runs_of_batch_job(typed);
  if (runs.empty()) {
    throw std::runtime_error(fmt::format("{0} is no folder, and there is no run of a batch job {0} under {1}",
                                         typed, store_here().top().native()));
  }
  return runs;
}

Path path_of_run(const std::string& typed) {
  const std::vector<Path> runs = paths_of_runs(typed);
  if (runs.size() > 1)
    say(fmt::format("job {0} made {1} runs, and this is the last; `taushim runs --job {0}` lists them", typed,
                    runs.size()));
  return runs.back();
}

}  // namespace taushim
