#include "tools/formats/results.hpp"

#include <fmt/format.h>

#include "tools/formats/tau/tau_results.hpp"

namespace taushim {

Run open_results(const Path& path) {
  std::error_code ignored;
  if (exists(path, ignored) && !is_directory(path, ignored)) return {path, open_tau_file(path)};
  // Our runs take precedence, since PROFILEDIR may have put their TAU files in this folder too.
  if (const auto run = newest_run_at(path)) return Run(*run);
  if (auto profiles = open_tau_folder(path)) return {path, std::move(profiles)};
  throw std::runtime_error(
      fmt::format("{} is not a taushim run and holds none, nor any TAU profile", path.native()));
}

}  // namespace taushim
