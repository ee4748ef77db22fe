#pragma once

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// Follows a run's views.jsonl on standard output: a line for each row, or on a terminal a table of the
/// latest round that is drawn again in place. It also tells the budget, the first finding and a stall.
/// Returns when the job has ended, or at once if `once`.
void watch_views(Run& run, bool once);

}  // namespace taushim
