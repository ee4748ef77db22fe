#pragma once

#include "core/base/files.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// The settings of a process: the defaults in `site_file`, if there is one, overridden by its environment and
/// then by `tau.conf`; and the select file that they name. `tau.conf` is TAU_CONF, or else is looked for in
/// the working directory and then in `program_folder`.
ParsedSettings load_settings(Environment environment, const Path& program_folder, const Path& site_file = {});

/// The path of the site's defaults for the installation whose bin/taushim is `command`.
Path site_file_for(const Path& command);

}  // namespace taushim
