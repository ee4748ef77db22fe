#pragma once

#include <memory>

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// The profiles that TAU left in a folder; null if there are none.
std::unique_ptr<RankSource> open_tau_folder(const Path& folder);

/// Opens a merged or packed profile, gzipped or not. For a `profile.N.C.T` or `snapshot.N.C.T`, it opens all
/// such files in the same folder.
std::unique_ptr<RankSource> open_tau_file(const Path& file);

}  // namespace taushim
