#pragma once

#include <string>

#include "core/settings/settings.hpp"
#include "core/settings/store.hpp"

// How the command finds the settings and the runs that a job started here would use.
namespace taushim {

ParsedSettings settings_here();

/// The folders in which TAUSHIM_DIR says that runs are stored.
Store store_here();

/// Finds the run that a user typed: a path, a name given with `run --name`, or nothing for the default.
Path path_of_run(const std::string& typed);

}  // namespace taushim
