#include "core/runtime/job/start/left_alone.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"

namespace taushim {
namespace {

// Both the name that it was started by and its file count, since one is often a link to the other.
bool names_this_program(const std::string& pattern) {
  const auto names = [&](const Path& program) {
    const Path name = pattern.find('/') == std::string::npos ? program.filename() : program;
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  std::error_code ignored;
  return names(program_invocation_name) || names(std::filesystem::read_symlink("/proc/self/exe", ignored));
}

}  // namespace

void throw_if_left_alone(const Settings& settings) {
  if (!settings.disable && std::ranges::none_of(settings.skip_programs, names_this_program)) return;
  if (settings.verbose) {
    say(fmt::format("{} is left alone, as {} asks", program_invocation_short_name,
                    settings.disable ? "TAUSHIM_DISABLE" : "TAUSHIM_SKIP_PROGRAMS"));
  }
  throw LeftAlone();
}

}  // namespace taushim
