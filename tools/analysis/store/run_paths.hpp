#pragma once

#include <string>
#include <vector>

#include "core/settings/settings.hpp"
#include "core/settings/store.hpp"

// How the command finds the settings and the runs that a job started here would use.
namespace taushim {

ParsedSettings settings_here();

/// The folders in which TAUSHIM_DIR says that runs are stored.
Store store_here();

/// Finds the run that a user typed: a path, a name given with `run --name`, a batch job's id, or nothing for
/// the default. A batch job may have made several runs, and the last one comes last.
std::vector<Path> paths_of_runs(const std::string& typed);

/// The last of `paths_of_runs`, with a word to the user if there are others.
Path path_of_run(const std::string& typed);

}  // namespace taushim
