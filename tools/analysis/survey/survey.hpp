#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/summary/job_summary.hpp"
#include "core/summary/site_index.hpp"
#include "tools/analysis/survey/metadata_view.hpp"
#include "tools/analysis/survey/samples.hpp"
#include "tools/analysis/survey/time_columns.hpp"
#include "tools/analysis/survey/time_tree.hpp"
#include "tools/analysis/survey/traffic.hpp"

namespace taushim {

/// Seconds between MPI_Init and MPI_Finalize.
struct RankTime {
  int rank;
  double measured;
  double mpi;

  [[nodiscard]] double compute() const { return measured - mpi; }
};

/// One MPI site over the whole job.
struct SiteProfile {
  struct OnRank {
    int rank;
    float seconds_per_call;
    double seconds;
  };

  CallTotals totals;
  /// The ranks that called this site, in order.
  std::vector<OnRank> ranks;
};

/// File calls outside MPI, over all ranks.
struct FileTotals {
  /// The empty path sums up the files beyond the first 10,000.
  std::map<std::string, FileData> by_path;

  void add(const FileData& file);
};

/// What one pass over a run's ranks tells. Making it first means that a damaged file is refused before any
/// of the report is written.
struct Survey {
  Survey(int world_size, std::size_t top_links) : traffic(world_size, top_links) {}

  JobSummary summary;
  MetadataView metadata;
  Traffic traffic;
  SiteIndex index;
  /// Indexed by the site numbers of `index`.
  std::vector<SiteProfile> sites;
  /// The ranks that have data, in order.
  std::vector<RankTime> ranks;
  std::vector<int> missing_ranks;
  std::vector<int> unfinished_ranks;
  int traced_ranks = 0;
  int sealed_ranks = 0;
  SampleProfile samples;
  FileTotals files;
  TimeTree tree;
  /// The nodes of `tree`.
  PathIndex paths;
  /// For the rank with the most time outside MPI.
  std::vector<SampleContrast> slowest_rank_samples;
  /// Only with `Columns::with`.
  std::optional<TimeColumns> columns;

  [[nodiscard]] std::vector<TimeLeaf> time_leaves() const { return tree.leaves(paths, summary); }
};

class Run;

/// Whether a survey also sums the ranks' intervals, which only the page and a window of the run need.
enum class Columns : bool { without, with };

/// Reads every rank. Throws if one is damaged, unless the run's source can skip it.
Survey survey_of(Run& run, std::size_t top_links, Columns columns = Columns::without);

}  // namespace taushim
