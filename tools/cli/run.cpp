#include "tools/cli/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/guest.hpp"

namespace taushim {
namespace {

Path find_shim() {
  Path shim =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / "libtaushim.so";
  if (access(shim.c_str(), R_OK) != 0) throw_file_error("read", shim);
  if (shim.native().find_first_of(" :") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "LD_PRELOAD cannot hold {}: move taushim to a path with no blank or colon", shim.native()));
  }
  return shim;
}

}  // namespace

int run_with_shim(std::vector<std::string> command) {
  const std::string shim = find_shim();
  const std::string others(value_of(current_environment(), "LD_PRELOAD"));
  // Last, since a sanitizer's runtime must come first.
  if (others.find("libtaushim.so") == std::string::npos)
    setenv("LD_PRELOAD", (others.empty() ? shim : others + ":" + shim).c_str(), 1);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int cause = errno;
  say(fmt::format("cannot run {}: {}", command[0], std::strerror(cause)));
  return cause == ENOENT ? 127 : 126;
}

}  // namespace taushim
