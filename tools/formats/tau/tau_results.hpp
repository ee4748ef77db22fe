#pragma once

#include <memory>

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// The profiles that TAU left in a folder; null if there are none.
std::unique_ptr<RankSource> open_tau_folder(const Path& folder);

/// A merged or packed profile, gzipped or not. A `profile.N.C.T` or `snapshot.N.C.T` stands for all of its
/// folder's.
std::unique_ptr<RankSource> open_tau_file(const Path& file);

}  // namespace taushim
