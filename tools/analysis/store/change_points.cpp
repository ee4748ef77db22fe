// Binary segmentation of the times' logarithms. The test is on ranks, since noise has a long tail.
#include "tools/analysis/store/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

using Values = std::span<const double>;

double median_in(Values values) { return Repeats{{values.begin(), values.end()}}.median(); }

// From the differences of neighbours, which a change of level hardly affects.
double noise_of(Values values) {
  constexpr double kDeviationsInMedianStep = 1.048;
  Repeats steps;
  for (std::size_t i = 1; i < values.size(); ++i) steps.values.push_back(std::abs(values[i] - values[i - 1]));
  return kDeviationsInMedianStep * steps.median();
}

// Mann and Whitney's statistic for each split, in standard deviations.
std::vector<double> rank_scores(Values values) {
  std::vector<double> sorted(values.begin(), values.end()), scores = {0};
  std::ranges::sort(sorted);
  const auto all = static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values.first(values.size() - 1)) {
    const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), value);
    sum += (static_cast<double>((low - sorted.begin()) + (high - sorted.begin())) - all) / 2;
    const auto before = static_cast<double>(scores.size());
    scores.push_back(std::abs(sum) / std::sqrt(before * (all - before) * (all + 1) / 12));
  }
  return scores;
}

// Ranks show that there is a change, and the sizes of the values show more exactly where.
std::size_t nearest_split(Values values, double before, double after) {
  std::size_t best = 0;
  double cost = 0, least = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    cost += std::abs(values[i] - before) - std::abs(values[i] - after);
    if (cost < least) std::tie(least, best) = std::pair(cost, i + 1);
  }
  return best;
}

// `tries` is the length of the series that `values` are taken from.
std::optional<std::size_t> best_split(Values values, std::size_t tries) {
  constexpr std::size_t kLeast = thresholds::kLeastRunsAtLevel;
  if (values.size() < 2 * kLeast) return std::nullopt;
  const std::vector<double> scores = rank_scores(values);
  auto at = static_cast<std::size_t>(std::max_element(scores.begin() + kLeast, scores.end() - kLeast + 1) -
                                     scores.begin());
  at = nearest_split(values, median_in(values.first(at)), median_in(values.subspan(at)));
  if (at < kLeast || at + kLeast > values.size()) return std::nullopt;
  const Values before = values.first(at), after = values.subspan(at);
  const double step = median_in(after) - median_in(before);
  if (std::abs(step) < std::log(thresholds::kLeastChangeRatio)) return std::nullopt;
  // The more places are tried, the larger the best score is by chance.
  if (scores[at] > std::sqrt(2 * std::log(static_cast<double>(tries) / thresholds::kFalseAlarmsInSeries)))
    return at;
  // A few runs cannot score high, however far they are from the rest. So those count if all of them are far.
  const bool is_after_shorter = after.size() <= before.size();
  const Values few = is_after_shorter ? after : before, many = is_after_shorter ? before : after;
  const double level = median_in(many), direction = (step > 0) == is_after_shorter ? 1 : -1;
  double reach = thresholds::kClearChangeDeviations * std::max(noise_of(many), noise_of(few));
  // One in twenty of the many may be outliers.
  std::vector<double> offsets;
  for (const double value : many) offsets.push_back(direction * (value - level));
  std::ranges::sort(offsets);
  reach = std::max(reach, offsets[offsets.size() - 1 - offsets.size() / 20]);
  const bool is_clear =
      std::ranges::all_of(few, [&](double value) { return direction * (value - level) > reach; });
  return is_clear ? std::optional(at) : std::nullopt;
}

}  // namespace

std::vector<std::size_t> change_points(std::span<const double> seconds) {
  std::vector<double> logs;
  for (const double each : seconds) logs.push_back(std::log(each));
  std::vector<std::size_t> points;
  for (std::vector<Values> pending = {logs}; !pending.empty();) {
    const Values part = pending.back();
    pending.pop_back();
    std::optional<std::size_t> at = best_split(part, logs.size());
    // A level that later returns hides in the whole, but shows in a half or a quarter of it.
    for (std::size_t length = part.size() / 2; !at && length >= 4 * thresholds::kLeastRunsAtLevel;
         length /= 2) {
      for (std::size_t first = 0; !at && first + length <= part.size(); first += length / 2) {
        if (const auto inner = best_split(part.subspan(first, length), logs.size())) at = first + *inner;
      }
    }
    if (!at) continue;
    points.push_back(static_cast<std::size_t>(part.data() - logs.data()) + *at);
    pending.insert(pending.end(), {part.first(*at), part.subspan(*at)});
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace taushim
