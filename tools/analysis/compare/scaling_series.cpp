#include "tools/analysis/compare/scaling_series.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/analysis/devices/device_use.hpp"

namespace taushim {
namespace {

// Each site's mean seconds per rank at each job size.
using SecondsBySite = std::map<CallSite, std::vector<double>>;

double mean_outside_mpi(const RepeatedRuns& runs) {
  return repeats_of(runs,
                    [](const RunFigures& run) { return run.summary.compute().mean_of(run.summary.ranks); })
      .mean();
}

std::optional<NamedFinding> usual_first_finding(const RepeatedRuns& runs) {
  std::map<std::string, std::size_t> counts;
  for (const RunFigures& run : runs) {
    if (!run.findings.empty() && 2 * ++counts[run.findings[0].kind] > runs.size()) return run.findings[0];
  }
  return std::nullopt;
}

double worth(const ScalingPoint& point) { return point.speedup * point.efficiency(); }

// Whether the noise allows the ratio of the two mean times to be `factor` times what was measured.
std::optional<bool> allows_factor(const Repeats& a, Repeats b, double factor) {
  const double scale = a.mean() / b.mean() / factor;
  for (double& seconds : b.values) seconds *= scale;
  const Change change = difference(a, b);
  return change.margin ? std::optional(change.is_within_noise()) : std::nullopt;
}

ScalingPoint point_of(const RepeatedRuns& runs, const RepeatedRuns& smallest, bool is_weak) {
  ScalingPoint point{.ranks = runs.front().summary.world_size,
                     .seconds = repeats_of(runs, &RunFigures::seconds)};
  for (const RunFigures& run : runs) point.runs.push_back(run.folder);
  point.core_hours =
      repeats_of(runs, [](const RunFigures& run) { return run.cores() * run.seconds() / 3600; }).mean();
  for (const auto& [name, value] : runs.front().efficiency) {
    const Repeats factor = repeats_of(runs, &RunFigures::efficiency, name);
    if (!factor.values.empty()) point.factors.emplace_back(name, factor.mean());
  }
  if (const Repeats waits = repeats_of(runs, &RunFigures::budget, "device_wait"); !waits.values.empty())
    point.device_wait_seconds = waits.mean() / point.ranks;
  const auto device_use = [](const RunFigures& run) { return busy_share_of(device_uses_of(run.summary)); };
  if (const double use = repeats_of(runs, device_use).mean(); !std::isnan(use)) point.device_use = use;
  point.finding = usual_first_finding(runs);
  point.cpu_wait_share =
      repeats_of(runs, &RunFigures::budget, "cpu_wait").mean() / point.ranks / point.seconds.mean();
  const double first_ranks = smallest.front().summary.world_size;
  const double first_seconds = repeats_of(smallest, &RunFigures::seconds).mean();
  const double seconds = point.seconds.mean();
  point.ideal_speedup = point.ranks / first_ranks;
  point.speedup = first_seconds / seconds * (is_weak ? point.ideal_speedup : 1);
  if (const double outside = mean_outside_mpi(runs); outside > 0)
    point.computation = mean_outside_mpi(smallest) / outside / (is_weak ? 1 : point.ideal_speedup);
  if (is_weak || point.ideal_speedup == 1) return point;
  // Amdahl's law through this size and the smallest: seconds = serial + shared / ranks.
  const double shared = (first_seconds - seconds) / (1 / first_ranks - 1.0 / point.ranks);
  const double serial = first_seconds - shared / first_ranks;
  constexpr double kRounding = 1e-6;
  if (const double share = serial / (serial + shared);
      serial + shared > 0 && share > -kRounding && share < 1 + kRounding)
    point.serial_fraction = std::clamp(share, 0.0, 1.0);
  return point;
}

std::vector<ScalingLoss> losses_at(std::size_t size, const ScalingSeries& series,
                                   const SecondsBySite& sites) {
  constexpr double kLeastShare = 0.01;
  const ScalingPoint& point = series.points[size];
  std::vector<ScalingLoss> losses;
  for (const auto& [site, seconds] : sites) {
    const double ideal = seconds.front() / (series.is_weak ? 1 : point.ideal_speedup);
    const double lost = seconds[size] - ideal;
    if (lost >= kLeastShare * point.seconds.mean()) losses.push_back({site, seconds, ideal, lost});
  }
  std::stable_sort(losses.begin(), losses.end(), [](auto& a, auto& b) { return a.lost > b.lost; });
  return losses;
}

void add_losses(ScalingSeries& series, const std::map<int, RepeatedRuns>& sizes) {
  SecondsBySite sites;
  SecondsBySite functions;
  bool all_have_places = true;
  bool all_have_samples = true;
  for (const auto& [ranks, runs] : sizes) {
    for (const RunFigures& run : runs) {
      all_have_places &= run.summary.knows_places() || run.summary.sites.empty();
      all_have_samples &= !run.summary.functions.empty();
    }
  }
  for (std::size_t size = 0; const auto& each : sizes) {
    const RepeatedRuns& runs = each.second;
    const auto add = [&](SecondsBySite& list, const CallSite& site, double seconds) {
      list.try_emplace(site, sizes.size()).first->second[size] += seconds / static_cast<double>(runs.size());
    };
    for (const RunFigures& run : runs) {
      for (const auto& [site, totals] : run.summary.sites)
        add(sites, all_have_places ? site : CallSite{site.function},
            totals.seconds.mean_of(run.summary.ranks));
      if (!all_have_samples) continue;
      for (const auto& [name, seconds] : function_seconds(run.summary)) add(functions, {name}, seconds);
    }
    ++size;
  }
  for (std::size_t size = 1; size < series.points.size(); ++size) {
    series.points[size].sites = losses_at(size, series, sites);
    series.points[size].functions = losses_at(size, series, functions);
  }
}

}  // namespace

std::optional<bool> ScalingSeries::is_tie(std::size_t a, std::size_t b) const {
  return allows_factor(points[a].seconds, points[b].seconds, std::sqrt(worth(points[b]) / worth(points[a])));
}

bool ScalingSeries::may_be_ideal(std::size_t size) const {
  return allows_factor(points[0].seconds, points[size].seconds, points[size].efficiency()).value_or(false);
}

ScalingSeries scaling_series(std::vector<RunFigures> runs, bool is_weak) {
  ScalingSeries series{.is_weak = is_weak};
  std::map<int, RepeatedRuns> sizes;
  for (RunFigures& run : runs) {
    if (!run.summary.complete() || run.seconds() <= 0) {
      series.left_out.push_back(run.folder);
      continue;
    }
    if (!run.summary.program.empty()) series.programs.insert(run.summary.program);
    const int ranks = run.summary.world_size;
    sizes[ranks].push_back(std::move(run));
  }
  if (sizes.size() < 2) {
    throw std::runtime_error(fmt::format(
        "scaling needs complete runs of two job sizes or more, and these have {}{}", sizes.size(),
        series.left_out.empty() ? "" : fmt::format("; {} is incomplete", series.left_out.front().native())));
  }
  for (const auto& [ranks, repeats] : sizes) {
    series.points.push_back(point_of(repeats, sizes.begin()->second, is_weak));
    if (worth(series.points.back()) > worth(series.points[series.best]))
      series.best = series.points.size() - 1;
  }
  add_losses(series, sizes);
  return series;
}

}  // namespace taushim
