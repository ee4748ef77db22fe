#include "tools/analysis/compare/run_figures.hpp"

#include <algorithm>

namespace taushim {

double RunFigures::cores() const {
  const double threads = summary.spread_of(metrics::kComputeThreads).mean_of(summary.ranks);
  return std::max(1.0, threads) * summary.world_size;
}

Repeats repeats_of(const RepeatedRuns& runs, const std::function<double(const RunFigures&)>& figure) {
  Repeats repeats;
  for (const RunFigures& run : runs) repeats.values.push_back(figure(run));
  return repeats;
}

Repeats repeats_of(const RepeatedRuns& runs, NamedFigures RunFigures::*list, std::string_view name) {
  Repeats repeats;
  for (const RunFigures& run : runs) {
    for (const auto& [each, value] : run.*list) {
      if (each == name) repeats.values.push_back(value);
    }
  }
  return repeats.values.size() == runs.size() ? repeats : Repeats();
}

std::map<std::string, double> function_seconds(const JobSummary& summary) {
  std::map<std::string, double> seconds;
  for (const auto& [name, totals] : summary.functions) {
    if (totals.seconds > 0) seconds[name] = totals.seconds / summary.ranks;
  }
  return seconds;
}

}  // namespace taushim
