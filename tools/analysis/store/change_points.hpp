#pragma once

#include <span>
#include <vector>

namespace taushim {

/// Where a series of positive times moves to another level, beyond its noise: the index of the first value at
/// each new level, in order. A few outliers are no change.
std::vector<std::size_t> change_points(std::span<const double> seconds);

}  // namespace taushim
