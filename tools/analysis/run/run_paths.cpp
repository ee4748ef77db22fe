#include "tools/analysis/run/run_paths.hpp"

#include "core/format/folder/run_layout.hpp"
#include "core/settings/sources.hpp"
#include "tools/analysis/run/run_search.hpp"

namespace taushim {
namespace {

// The folder of the last date that has a run of this name, or any run if the name is empty.
Path latest_folder(const Store& store, const std::string& name) {
  std::error_code ignored;
  if (!store.is_dated() || !exists(store.top(), ignored)) return store.top();
  const std::vector<Path> runs = runs_under(store.top()).folders;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (name.empty() || run->filename() == name) return run->parent_path();
  }
  return store.top();
}

}  // namespace

ParsedSettings settings_here() {
  std::error_code ignored;
  return load_settings(current_environment(), {},
                       site_file_for(std::filesystem::read_symlink("/proc/self/exe", ignored)));
}

Store store_here() { return {{}, settings_here().settings.dir, current_environment()}; }

Path path_of_run(const std::string& typed) {
  std::error_code ignored;
  if (std::filesystem::exists(typed, ignored)) return typed;
  if (typed.empty()) return latest_folder(store_here(), "");
  const std::string name = std::string(layout::kRunPrefix) + typed;
  const Path named = latest_folder(store_here(), name) / name;
  return exists(named, ignored) ? named.lexically_normal() : Path(typed);
}

}  // namespace taushim
