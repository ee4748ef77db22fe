#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/summary/summary_builder.hpp"
#include "tools/analysis/survey/samples.hpp"
#include "tools/analysis/survey/site_times.hpp"
#include "tools/analysis/survey/traffic.hpp"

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

/// A rank's budget in each column. Intervals do not say which time in MPI is waiting, so `transfer` has both.
std::vector<TimeParts> cells_of(const IntervalShares& shares);

/// What the ranks' intervals hold, summed in the columns of a timeline. Its size does not grow with the job.
struct TimeColumns {
  /// `longest` is the rank that ran longest, whose intervals give the columns.
  TimeColumns(const RankData& longest, std::size_t ranks);

  /// Call this in rank order, after `builder` and `samples` have had the rank.
  void add(const RankData& rank, const SymbolTable& symbols, SummaryBuilder& builder, SampleProfile& samples);

  /// In seconds since MPI_Init. Empty if the run has no intervals.
  std::vector<double> edges;
  /// Neighbouring ranks share a row. The bins are of positions among the ranks that have data.
  RankBins bins;
  /// The sums of `cells_of`.
  std::vector<std::vector<TimeParts>> rows;

  /// Seconds, summed over ranks.
  ByColumn measured;
  ByColumn sampled;
  SiteTimes sites;
  /// The samples outside MPI, by their function and by the number of their place.
  std::map<std::string, DatedSeconds> functions;
  std::map<std::uint32_t, DatedSeconds> places;

 private:
  int position_ = 0;
};

}  // namespace taushim
