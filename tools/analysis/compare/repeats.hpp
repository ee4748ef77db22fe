#pragma once

#include <optional>
#include <vector>

// How far a figure can be trusted, by how it varies among runs of the same job. A margin is half the width of
// a 98% confidence interval. Noise only ever adds time, and with that skew a 95% interval would give false
// alarms in more than 5% of comparisons.
namespace taushim {

/// The values of one figure in repeated runs.
struct Repeats {
  std::vector<double> values;

  /// Zero if there are none.
  [[nodiscard]] double mean() const;
  [[nodiscard]] double median() const;
  /// The margin of the mean; nothing for a single run.
  [[nodiscard]] std::optional<double> margin() const;
};

struct Change {
  double value = 0;
  /// Nothing if there was a single run on each side.
  std::optional<double> margin;

  [[nodiscard]] double least() const { return value - margin.value_or(0); }
  [[nodiscard]] double most() const { return value + margin.value_or(0); }
  [[nodiscard]] bool is_within_noise() const { return margin && least() <= 0 && most() >= 0; }
};

/// The mean of `b` less that of `a`, by Welch's method. A single run is taken to be as noisy as the other
/// side's.
Change difference(const Repeats& a, const Repeats& b);

/// The same difference as a share of the mean of `a`; nothing if that mean is zero.
std::optional<Change> relative_difference(const Repeats& a, const Repeats& b);

}  // namespace taushim
