#include "tools/analysis/run/run_search.hpp"

#include <algorithm>

#include "core/format/folder/run_layout.hpp"

namespace taushim {
namespace {

bool is_or_was_run(const Path& folder) {
  std::error_code ignored;
  return exists(layout::launch_file(folder), ignored) ||
         (folder.filename().native().starts_with(layout::kRunPrefix) &&
          (exists(layout::summary_file(folder), ignored) || exists(layout::data_folder(folder), ignored)));
}

}  // namespace

FoundRuns runs_under(const Path& top) {
  if (is_or_was_run(top)) return {{top}};
  FoundRuns found;
  for (std::vector<Path> pending = {top}; !pending.empty();) {
    const Path folder = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
         entry.increment(error)) {
      std::error_code ignored;
      if (entry->path().filename().native().starts_with('.') || !entry->is_directory(ignored)) continue;
      if (is_or_was_run(*entry)) {
        found.folders.push_back(folder == "." ? entry->path().filename() : entry->path());
      } else if (!entry->is_symlink(ignored)) {
        pending.push_back(folder == "." ? entry->path().filename() : entry->path());
      }
    }
    if (!error) continue;
    const std::string what = "cannot read the folder " + folder.native();
    if (folder == top) throw std::system_error(error, what);
    found.errors.push_back(fmt::format("{}: {}", what, error.message()));
  }
  std::sort(found.folders.begin(), found.folders.end());
  return found;
}

}  // namespace taushim
