#include "core/job/run_folder.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "core/base/clock.hpp"
#include "core/base/output.hpp"
#include "core/data/run_layout.hpp"
#include "core/job/roll_call.hpp"

namespace taushim {
namespace {

namespace fs = std::filesystem;

// Builds the folder under a hidden name and renames it, so whoever sees it also sees whose it is.
bool try_to_make(const Path& folder, const Launch& launch) {
  const Path draft = folder.parent_path() / fmt::format(".{}{}", layout::kRunPrefix, unique_launch().id);
  if (mkdir(draft.c_str(), 0777) != 0) throw_file_error("make the folder", folder);
  struct Cleanup {
    const Path& draft;
    ~Cleanup() {
      std::error_code ignored;
      fs::remove_all(draft, ignored);
    }
  } const cleanup{draft};
  make_folders(layout::data_folder(draft));
  write_file(layout::launch_file(draft), fmt::format("{}\n{}\n", launch.id, epoch_nanoseconds()));
  if (std::rename(draft.c_str(), folder.c_str()) == 0) return true;
  if (errno != EEXIST && errno != ENOTEMPTY && errno != ENOTDIR) throw_file_error("make the folder", folder);
  return false;
}

bool belongs_to(const Path& folder, const Launch& launch) {
  // We have not signed yet, so a roll call that found every rank was some other launch's.
  const RollCall::Verdict verdict = RollCall::verdict_in(folder);
  if (verdict == RollCall::Verdict::all || (launch.id_repeats && verdict != RollCall::Verdict::open))
    return false;
  return try_read_file(layout::launch_file(folder)).value_or("").starts_with(launch.id + "\n");
}

bool is_tau_file(const Path& path, TauFiles kind) {
  constexpr std::array kProfiles = {"profile.[0-9]*.[0-9]*.[0-9]*", "tauprofile.xml"};
  constexpr std::array kTraces = {"tautrace.[0-9]*.[0-9]*.[0-9]*.trc", "events.[0-9]*.edf"};
  const auto& patterns = kind == TauFiles::profiles ? kProfiles : kTraces;
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, path.filename().c_str(), 0) == 0; });
}

}  // namespace

RunFolder claim_run_folder(const Path& parent, const Launch& launch) {
  make_folders(parent);
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("-{}", attempt);
    const Path folder = parent / fmt::format("{}{}{}", layout::kRunPrefix, launch.name, suffix);
    std::error_code ignored;
    if (!fs::exists(folder, ignored) && try_to_make(folder, launch)) return {folder, true};
    if (belongs_to(folder, launch)) return {folder, false};
  }
}

Path set_earlier_files_aside(const Path& folder, TauFiles kind) {
  std::vector<Path> earlier;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_tau_file(entry.path(), kind)) earlier.push_back(entry.path());
  }
  if (earlier.empty()) return {};
  Path aside;
  for (int number = 1; mkdir((aside = folder / fmt::format("earlier-{}", number)).c_str(), 0777) != 0;
       ++number) {
    if (errno != EEXIST) throw_file_error("make the folder", aside);
  }
  for (const Path& path : earlier) {
    if (std::rename(path.c_str(), (aside / path.filename()).c_str()) != 0) throw_file_error("move", path);
  }
  return aside;
}

}  // namespace taushim
