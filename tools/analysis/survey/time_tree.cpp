#include "tools/analysis/survey/time_tree.hpp"

#include <algorithm>

#include "core/summary/own_code.hpp"

namespace taushim {

void TimeTree::add(const RankData& rank, const MetricValues& values, std::span<const TimePiece> pieces) {
  for (const TimePiece& piece : pieces)
    seconds_[{piece.node, piece.part, std::string(piece.what)}] += piece.seconds;
  const auto known = [&](const Metric& metric) { return known_or_zero(values, metric); };
  seconds_[{0, TimePart::outside_run, "before MPI_Init"}] += known(metrics::kBeforeInit.seconds);
  seconds_[{0, TimePart::mpi, "MPI_Init"}] += known(metrics::kInit.seconds);
  seconds_[{0, TimePart::mpi, "MPI_Finalize"}] += known(metrics::kFinalizeSeconds);
  seconds_[{0, TimePart::outside_run, "after MPI_Finalize"}] += known(metrics::kAfterFinalize.seconds);
  if (rank.finalize_begin != 0 && known(metrics::kFromRunSeconds) > 0) {
    finalize_ends_.push_back(known(metrics::kFromRunSeconds) - known(metrics::kAfterFinalize.seconds));
    last_arrival_ = std::max(last_arrival_, finalize_ends_.back() - known(metrics::kFinalizeSeconds));
  }
}

std::vector<TimeLeaf> TimeTree::leaves(const PathIndex& paths, const JobSummary& summary) const {
  // A rank's record ends early in MPI_Finalize, where it then waits for the last rank to arrive.
  double late_wait = 0;
  for (const double end : finalize_ends_) late_wait += std::max(0.0, last_arrival_ - end);
  std::vector<TimeLeaf> all;
  for (const auto& [key, recorded] : seconds_) {
    const auto& [node, part, what] = key;
    const double seconds = recorded + (what == "MPI_Finalize" ? late_wait : 0);
    if (seconds > 1e-9) all.push_back({paths.path_to(node), part, what, seconds});
  }
  const std::size_t first_call = all.size();
  double in_calls = 0;
  for (const auto& [site, detail] : summary.details) {
    if (detail.listens(summary.sites.at(site))) continue;
    for (const auto& [path, totals] : detail.paths) {
      all.push_back({path, TimePart::mpi, site.function, totals.seconds, &site, totals});
      in_calls += totals.seconds;
    }
  }
  // Threads that are in MPI at once share the rank's time there.
  for (TimeLeaf& leaf : std::span(all).subspan(first_call))
    leaf.seconds *= in_calls > summary.mpi().sum ? summary.mpi().sum / in_calls : 1;
  std::ranges::stable_sort(all, std::greater(), &TimeLeaf::seconds);
  return all;
}

std::map<std::string, OwnFunction> own_functions(const std::vector<TimeLeaf>& leaves) {
  std::map<std::string, OwnFunction> functions;
  for (const TimeLeaf& leaf : leaves) {
    if (leaf.path.empty()) continue;
    const Place& place = leaf.path[own_step(leaf.path)].place;
    OwnFunction& own = functions[place.function()];
    own.parts.at(static_cast<std::size_t>(leaf.part)) += leaf.seconds;
    own.seconds += leaf.seconds;
    if (place.line != 0) own.by_line[place] += leaf.seconds;
  }
  for (const TimeLeaf& leaf : leaves) {
    // A recursive function counts once.
    std::set<std::string> names;
    for (const PathStep& step : leaf.path) names.insert(step.place.function());
    for (const std::string& name : names) {
      if (const auto own = functions.find(name); own != functions.end())
        own->second.inclusive += leaf.seconds;
    }
  }
  return functions;
}

}  // namespace taushim
