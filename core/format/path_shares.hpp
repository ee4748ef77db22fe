#pragma once

#include <span>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Shares all of a site's calls and ticks out among its recorded paths. Each keeps what was traced to it, and
/// gets a part of the rest by its sample's weight.
std::vector<PathData> share_among_paths(std::span<const format::Path> records, format::Path::Tally whole);

}  // namespace taushim
