#include "tools/analysis/run/run_search.hpp"

#include <algorithm>
#include <utility>

#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/run/several_cores.hpp"

namespace taushim {
namespace {

bool is_or_was_run(const Path& folder) {
  std::error_code ignored;
  return exists(layout::launch_file(folder), ignored) ||
         (folder.filename().native().starts_with(layout::kRunPrefix) &&
          (exists(layout::summary_file(folder), ignored) || exists(layout::data_folder(folder), ignored)));
}

struct Listing {
  std::vector<std::string> runs;
  std::vector<std::string> folders;
  std::error_code error;
};

Listing listing_of(const std::string& folder) {
  Listing listing;
  for (std::filesystem::directory_iterator entry(folder, listing.error), end; entry != end;
       entry.increment(listing.error)) {
    std::error_code ignored;
    if (entry->path().filename().native().starts_with('.') || !entry->is_directory(ignored)) continue;
    const bool is_run = is_or_was_run(*entry);
    if (is_run || !entry->is_symlink(ignored))
      (is_run ? listing.runs : listing.folders)
          .push_back(entry->path().native().substr(folder == "." ? 2 : 0));
  }
  return listing;
}

}  // namespace

FoundRuns runs_under(const Path& top) {
  if (is_or_was_run(top)) return {{top}};
  FoundRuns found;
  for (std::vector<std::string> level = {top}; !level.empty();) {
    std::vector<Listing> listings(level.size());
    for_each_on_several_cores(level.size(), [&](std::size_t i) { listings[i] = listing_of(level[i]); });
    const std::vector<std::string> listed = std::exchange(level, {});
    for (std::size_t i = 0; i < listed.size(); ++i) {
      std::ranges::move(listings[i].runs, std::back_inserter(found.folders));
      std::ranges::move(listings[i].folders, std::back_inserter(level));
      if (!listings[i].error) continue;
      const std::string what = "cannot read the folder " + listed[i];
      if (listed[i] == top.native()) throw std::system_error(listings[i].error, what);
      found.errors.push_back(fmt::format("{}: {}", what, listings[i].error.message()));
    }
  }
  std::sort(found.folders.begin(), found.folders.end());
  // An ordinary user cannot read the folders of any of the others.
  constexpr std::size_t kMostErrors = 5;
  if (found.errors.size() > kMostErrors)
    found.errors = {fmt::format("{}; nor {} other folders", found.errors[0], found.errors.size() - 1)};
  return found;
}

}  // namespace taushim
