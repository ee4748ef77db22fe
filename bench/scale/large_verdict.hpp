#pragma once

#include "core/base/files.hpp"

namespace taushim {

/// Prints what the longest path up the tree costs at the end of a job of `ranks`, whose ranks are copies of
/// those of `run`. It writes rank 0's request for `taushim-helper summary` to the file `request` in that
/// folder.
void time_large_verdict(const Path& run, int ranks);

}  // namespace taushim
