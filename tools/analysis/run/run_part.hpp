#pragma once

#include <functional>
#include <optional>

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// Some of a run's time or ranks.
struct RunPart {
  /// Seconds since MPI_Init.
  std::optional<double> from;
  std::optional<double> until;
  /// Empty for all ranks.
  std::function<bool(int rank)> has_rank;
};

/// Makes `run` give that part alone, so that every table and finding is of the part. The times are rounded to
/// the intervals of the longest rank, and `Run::caveats` says so. Throws if the part is empty, or if the run
/// has no intervals to cut it by.
void restrict_to(Run& run, const RunPart& part);

}  // namespace taushim
