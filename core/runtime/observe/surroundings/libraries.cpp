#include "core/runtime/observe/surroundings/libraries.hpp"

#include <utility>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "core/summary/own_code.hpp"

namespace taushim {
namespace {

bool is_numerical(std::string_view path) { return is_numerical_library(file_name(path)); }

}  // namespace

std::set<std::string> mapped_files() {
  std::set<std::string> paths;
  const std::string maps = try_read_file("/proc/thread-self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    if (const std::size_t path = line.find('/'); path != std::string_view::npos)
      paths.emplace(line.substr(path));
  }
  return paths;
}

// The loader's own path may be a link that the system points at one implementation or another.
Metadata NumericalLibraries::find_new() {
  const std::uint64_t loads = count_loads_and_unloads().first;
  if (std::exchange(loads_, loads) == loads || !has_module(is_numerical)) return {};
  Metadata pairs;
  for (const std::string& path : mapped_files()) {
    const std::string name = Path(path).filename();
    if (is_numerical(path) && known_.insert(path).second)
      pairs.emplace("Library " + name.substr(0, name.find_first_of(".-")), path);
  }
  return pairs;
}

}  // namespace taushim
