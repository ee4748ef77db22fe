#pragma once

#include <optional>

#include "tools/analysis/compare/run_figures.hpp"

namespace taushim {

/// A site or a function that takes longer at some size than it would with perfect scaling. Times are the mean
/// over ranks.
struct ScalingLoss {
  /// A function has only `site.function`.
  CallSite site;
  /// At each size of the series.
  std::vector<double> seconds;
  double ideal = 0;
  double lost = 0;
};

/// The runs of one job size. Ratios are to the smallest size.
struct ScalingPoint {
  int ranks = 0;
  std::vector<Path> runs;
  Repeats seconds;
  double core_hours = 0;
  /// In weak scaling, this is the ratio of the work done per second.
  double speedup = 1;
  double ideal_speedup = 1;
  /// Computation scaling: the ideal time outside MPI, divided by the measured one.
  double computation = 1;
  /// The Karp-Flatt metric: the share of one rank's time that would have to be serial to explain this
  /// speed-up. Only in strong scaling, and only if a share from 0 to 1 explains it.
  std::optional<double> serial_fraction;
  /// A rank's mean wait for its device, and the share of the time in which the devices were busy.
  std::optional<double> device_wait_seconds;
  std::optional<double> device_use;
  /// The first finding that most of the runs agree on.
  std::optional<NamedFinding> finding;
  /// The share of the ranks' time in which they were ready but had no CPU.
  double cpu_wait_share = 0;
  /// The means of the efficiency factors that every run of this size has.
  NamedFigures factors;
  /// The most time lost first, and none that loses under a hundredth of the run.
  std::vector<ScalingLoss> sites;
  std::vector<ScalingLoss> functions;

  [[nodiscard]] double efficiency() const { return speedup / ideal_speedup; }
};

struct ScalingSeries {
  /// Whether the problem grew with the job.
  bool is_weak = false;
  /// The smallest first.
  std::vector<ScalingPoint> points;
  /// The last of `points` that pays: the one with the most speed-up times efficiency. So twice the ranks pay
  /// if they are 1.41 times as fast.
  std::size_t best = 0;
  std::set<std::string> programs;
  /// Incomplete runs, whose times mean nothing.
  std::vector<Path> left_out;

  /// Whether the noise leaves it open which of two sizes pays better. Nothing if each ran only once.
  [[nodiscard]] std::optional<bool> is_tie(std::size_t a, std::size_t b) const;
  /// The size that `size` has to beat, or that it loses to.
  [[nodiscard]] std::size_t rival_of(std::size_t size) const {
    return size != best ? best : size == 0 ? 1 : size - 1;
  }
  /// Whether the time at a size is that of perfect scaling, within the noise.
  [[nodiscard]] bool may_be_ideal(std::size_t size) const;
};

/// Throws unless the complete runs have two sizes or more.
ScalingSeries scaling_series(std::vector<RunFigures> runs, bool is_weak);

}  // namespace taushim
