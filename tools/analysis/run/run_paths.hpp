#pragma once

#include <string>

#include "core/settings/settings.hpp"
#include "core/settings/store.hpp"

// How the command finds the settings and the runs that a job started here would use.
namespace taushim {

ParsedSettings settings_here();

/// What TAUSHIM_DIR stands for.
Store store_here();

/// Where the run is that a user means: by a path, by the name that `run --name` gave it, or by nothing.
Path path_of_run(const std::string& typed);

}  // namespace taushim
