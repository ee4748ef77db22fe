#pragma once

#include <span>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Divides a site's calls and ticks among its recorded paths. Each path keeps its exact tally, and gets a
/// share of the remainder in proportion to its sampled tally.
std::vector<PathData> share_among_paths(std::span<const format::Path> records, format::Path::Tally whole,
                                        Ticks stretches = 0);

}  // namespace taushim
