#pragma once

#include <cstdint>

#include "core/base/files.hpp"

namespace taushim {

enum class TauFiles : std::uint8_t { profiles, traces };

/// Moves another run's TAU files into a new `earlier-N` inside `folder`, so that runs never mix and
/// nothing is overwritten. Returns that folder, or an empty path if there were none.
Path set_earlier_files_aside(const Path& folder, TauFiles kind);

}  // namespace taushim
