#pragma once

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// Opens one of our runs, the newest run in a folder, or TAU's profiles by their folder or by one file.
Run open_results(const Path& path);

}  // namespace taushim
