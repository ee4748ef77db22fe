#pragma once

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>

#include "tools/analysis/run/run.hpp"

namespace taushim {

/// Some of a run's time or ranks.
struct RunPart {
  /// Seconds since MPI_Init.
  std::optional<double> from;
  std::optional<double> until;
  /// Empty for all ranks.
  std::function<bool(int rank)> has_rank;
  /// Whether `until` is rounded down, so that nothing later is in the part.
  bool ends_in_time = false;
};

/// A part that has no time in it.
struct EmptyPart : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Makes `run` give that part alone, so that every table and finding is of the part. The times are rounded to
/// the intervals of the longest rank, and `Run::caveats` says so. Throws if the part is empty, or if the run
/// has no intervals to cut it by. Returns the rounded times, if it was cut by time.
std::optional<std::array<double, 2>> restrict_to(Run& run, const RunPart& part);

}  // namespace taushim
