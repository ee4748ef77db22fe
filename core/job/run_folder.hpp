#pragma once

#include <string_view>

#include "core/base/files.hpp"
#include "core/job/launch.hpp"

namespace taushim {

struct RunFolder {
  Path path;
  /// True for the one process of the launch that made it.
  bool made_here = false;
};

/// Finds or makes the launch's folder in `parent`, without communication: `taushim-<name>`, or if another
/// launch has that, `taushim-<name>-2` and so on. Where ids repeat, a folder whose roll call is over belongs
/// to an earlier launch. Throws if none can be made.
RunFolder claim_run_folder(const Path& parent, const Launch& launch);

enum class TauFiles : std::uint8_t { profiles, traces };

/// Moves another run's TAU files into a new `earlier-N` inside `folder`, so that runs never mix and
/// nothing is overwritten. Returns that folder, or an empty path if there were none.
Path set_earlier_files_aside(const Path& folder, TauFiles kind);

}  // namespace taushim
