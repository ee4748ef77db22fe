#include "core/format/tau/earlier_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/file_requests.hpp"
#include "core/base/output.hpp"

namespace taushim {
namespace {

bool is_tau_file(const Path& path, TauFiles kind) {
  constexpr std::array kProfiles = {"profile.[0-9]*.[0-9]*.[0-9]*", "tauprofile.xml"};
  constexpr std::array kTraces = {"tautrace.[0-9]*.[0-9]*.[0-9]*.trc", "events.[0-9]*.edf"};
  const auto& patterns = kind == TauFiles::profiles ? kProfiles : kTraces;
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, path.filename().c_str(), 0) == 0; });
}

// Links and unlinks, since on Lustre a rename between folders may lock the whole file system. Where there are
// no hard links, it copies.
void move_to_another_folder(const Path& from, const Path& to) {
  if (request_call([from, to] { return link(from.c_str(), to.c_str()); }) != 0) {
    if (errno == kStalled) throw_file_error("move", from);
    File original(from, O_RDONLY);
    FileOutput copy(to);
    std::string piece(std::size_t{1} << 20, '\0');
    while (const std::size_t got = original.read(piece.data(), piece.size())) copy.write({piece.data(), got});
    copy.finish();
  }
  if (files::unlink(from) != 0) throw_file_error("move", from);
}

}  // namespace

Path set_earlier_files_aside(const Path& folder, TauFiles kind) {
  std::vector<Path> earlier;
  for (const std::string& name : names_in(folder)) {
    if (is_tau_file(name, kind)) earlier.push_back(folder / name);
  }
  if (earlier.empty()) return {};
  Path aside;
  for (int number = 1; files::mkdir(aside = folder / fmt::format("earlier-{}", number)) != 0; ++number) {
    if (errno != EEXIST) throw_file_error("make the folder", aside);
  }
  for (const Path& path : earlier) move_to_another_folder(path, aside / path.filename());
  return aside;
}

}  // namespace taushim
