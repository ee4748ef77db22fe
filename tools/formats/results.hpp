#pragma once

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// One of our runs or the newest in a folder, as for `Run`; or TAU's profiles, by their folder or a file.
Run open_results(const Path& path);

}  // namespace taushim
