#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/summary/job_summary.hpp"
#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/survey/metadata_view.hpp"

namespace taushim {

/// Figures by name, in the order of the report. Those that the run lacks are left out.
using NamedFigures = std::vector<std::pair<std::string, double>>;

struct NamedFinding {
  std::string kind;
  std::string text;
  CallSite site;
  /// Summed over ranks.
  double seconds = 0;
};

/// What a comparison needs of one run. Names are those of the JSON report.
struct RunFigures {
  Path folder;
  JobSummary summary;
  MetadataView metadata;
  /// Seconds, summed over ranks.
  NamedFigures budget;
  NamedFigures efficiency;
  std::vector<NamedFinding> findings;
  std::vector<std::string> notes;
  /// The head of its JSON report, as text.
  std::string facts;

  [[nodiscard]] double seconds() const { return summary.measured().most; }
  /// The job's number of compute threads, or of ranks if the run did not count threads.
  [[nodiscard]] double cores() const;
};

/// Runs of one job. There is at least one.
using RepeatedRuns = std::vector<RunFigures>;

Repeats repeats_of(const RepeatedRuns& runs, const std::function<double(const RunFigures&)>& figure);

/// Empty unless all of the runs have the figure.
Repeats repeats_of(const RepeatedRuns& runs, NamedFigures RunFigures::*list, std::string_view name);

/// The mean over ranks of the CPU seconds in each function outside MPI; empty without samples.
std::map<std::string, double> function_seconds(const JobSummary& summary);

}  // namespace taushim
