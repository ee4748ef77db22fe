#include "core/format/tau/earlier_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace taushim {
namespace {

bool is_tau_file(const Path& path, TauFiles kind) {
  constexpr std::array kProfiles = {"profile.[0-9]*.[0-9]*.[0-9]*", "tauprofile.xml"};
  constexpr std::array kTraces = {"tautrace.[0-9]*.[0-9]*.[0-9]*.trc", "events.[0-9]*.edf"};
  const auto& patterns = kind == TauFiles::profiles ? kProfiles : kTraces;
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, path.filename().c_str(), 0) == 0; });
}

}  // namespace

Path set_earlier_files_aside(const Path& folder, TauFiles kind) {
  std::vector<Path> earlier;
  for (const std::string& name : names_in(folder)) {
    if (is_tau_file(name, kind)) earlier.push_back(folder / name);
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
