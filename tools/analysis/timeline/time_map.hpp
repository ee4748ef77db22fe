#pragma once

#include <array>
#include <map>
#include <vector>

#include "tools/analysis/verdict/report.hpp"
#include "tools/analysis/waits/site_times.hpp"

namespace taushim {

/// Seconds in each part of the budget.
struct TimeParts {
  double compute = 0;
  double file_io = 0;
  double cpu_wait = 0;
  double blocked = 0;
  double transfer = 0;
  double waiting = 0;
  double device_wait = 0;

  void add(const TimeParts& other, double factor = 1);
};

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

  /// The edges of the columns, in seconds since MPI_Init. Empty if the run has no intervals.
  std::vector<double> edges;
  Row all;
  std::vector<Row> rows;
  /// Ranks that a mean would hide: those that findings blame, and the busiest.
  std::vector<Row> singled;

  /// Seconds, summed over ranks.
  ByColumn measured;
  ByColumn sampled;
  SiteTimes sites;
  /// The samples outside MPI, by their function and by the number of their place.
  std::map<std::string, DatedSeconds> functions;
  std::map<std::uint32_t, DatedSeconds> places;
};

/// Reads every rank again. `report` must have been analysed, and `parts` come from `parts_by_rank`.
TimeMap time_map_of(Report& report, const std::vector<TimeParts>& parts);

}  // namespace taushim
