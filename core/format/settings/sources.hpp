#pragma once

#include "core/base/files.hpp"
#include "core/format/settings/settings.hpp"

namespace taushim {

/// The settings of a process: its environment, overridden by `tau.conf`, and the select file that they name.
/// `tau.conf` is TAU_CONF, or else is looked for in the working directory and then in `program_folder`.
ParsedSettings load_settings(Environment environment, const Path& program_folder);

}  // namespace taushim
