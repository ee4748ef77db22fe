#pragma once

#include <string>
#include <vector>

#include "tools/analysis/compare/run_figures.hpp"

namespace taushim {

/// Reads one run or one set of TAU's profiles, and warns of any file that had to be skipped.
RunFigures read_run(const Path& path);

/// Reads the runs or TAU's profiles that a user named. A folder of runs stands for all of them. Throws if one
/// comes twice, since it would pass for a repeat without noise.
std::vector<RunFigures> read_runs(const std::vector<std::string>& typed);

}  // namespace taushim
