#pragma once

#include <vector>

#include "tools/analysis/verdict/report.hpp"

namespace taushim {

/// Each rank's budget, in the order of `JobSummary::facts`. The wait in MPI_Finalize is left out, since it
/// comes after the rank's measured time.
std::vector<TimeParts> parts_by_rank(const Report& report);

/// A run as ranks against time, from its intervals. Its size does not depend on the number of ranks.
struct TimeMap {
  /// Neighbouring ranks, with the mean of a rank in each column.
  struct Row {
    int first = 0;
    int last = 0;
    int ranks = 0;
    std::vector<TimeParts> cells;
  };

  const TimeColumns& columns;
  Row all;
  std::vector<Row> rows;
  /// Ranks that a mean would hide: those that findings blame, and the busiest.
  std::vector<Row> singled;
};

/// `report` must have its columns and have been analysed, and `parts` come from `parts_by_rank`.
TimeMap time_map_of(Report& report, const std::vector<TimeParts>& parts);

}  // namespace taushim
