#pragma once

#include <optional>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// A part of the run in which the time budget stays much the same. Times are seconds since MPI_Init.
struct Phase {
  double start = 0;
  double end = 0;
  std::string name;
};

/// Empty if the run has no intervals.
std::vector<Phase> phases_of(const JobSummary& job);

/// When a cause held. An end is missing if it is the run's own.
struct Dates {
  std::optional<double> began;
  std::optional<double> ended;
};

/// When this part of the ranks' time was large.
Dates dates_of(const JobSummary& job, double TimeSeries::Bin::*part);

}  // namespace taushim
