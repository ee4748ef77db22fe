#include "core/format/path_shares.hpp"

#include <algorithm>
#include <numeric>

namespace taushim {
namespace {

using Tally = format::Path::Tally;

// Adds parts of `whole` to the paths, by their weights. Running sums are rounded, so the parts add up
// exactly.
void divide(std::uint64_t whole, const std::vector<double>& weights, std::uint64_t PathData::*result,
            std::vector<PathData>& paths) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  double reached = 0;
  std::uint64_t given = 0;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    reached += sum > 0 ? weights[i] / sum : 0;
    const bool is_last = i + 1 == paths.size() || reached > 1 - 1e-12;
    const std::uint64_t due =
        is_last ? whole : std::min(whole, whole_number(reached * static_cast<double>(whole)));
    paths[i].*result += due - given;
    paths[i].is_estimate |= due != given && result != &PathData::stretches;
    given = due;
  }
}

bool has_weight(const std::vector<double>& weights) {
  return std::ranges::any_of(weights, [](double weight) { return weight > 0; });
}

// Divides a site's calls or ticks among its paths.
void share(std::span<const format::Path> records, std::uint64_t Tally::*figure, std::uint64_t whole,
           std::uint64_t PathData::*result, std::vector<PathData>& paths, std::vector<double>& weights) {
  for (std::size_t i = 0; i < records.size(); ++i) {
    // A copy of live data may show a call on its path before it shows it at its site.
    whole -= paths[i].*result = std::min(records[i].exact.*figure, whole);
    weights[i] = static_cast<double>(records[i].sampled.*figure);
  }
  if (!has_weight(weights)) {
    for (std::size_t i = 0; i < records.size(); ++i)
      weights[i] = static_cast<double>(records[i].exact.*figure);
  }
  divide(whole, weights, result, paths);
}

}  // namespace

std::vector<PathData> share_among_paths(std::span<const format::Path> records, Tally whole, Ticks stretches) {
  std::vector<PathData> paths;
  paths.reserve(records.size());
  for (const format::Path& record : records) paths.push_back({record.callers});
  std::vector<double> weights(records.size());
  share(records, &Tally::calls, whole.calls, &PathData::calls, paths, weights);
  share(records, &Tally::ticks, whole.ticks, &PathData::ticks, paths, weights);
  for (std::size_t i = 0; i < records.size(); ++i)
    weights[i] = static_cast<double>(records[i].sampled_stretches);
  // Stretches that add up to little may have no sample.
  if (!has_weight(weights)) {
    for (std::size_t i = 0; i < records.size(); ++i) weights[i] = static_cast<double>(paths[i].calls);
  }
  divide(stretches, weights, &PathData::stretches, paths);
  return paths;
}

}  // namespace taushim
