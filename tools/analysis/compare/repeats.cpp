#include "tools/analysis/compare/repeats.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace taushim {
namespace {

double count_of(const Repeats& repeats) { return static_cast<double>(repeats.values.size()); }

double variance_of(const Repeats& repeats) {
  const double mean = repeats.mean();
  double squares = 0;
  for (const double value : repeats.values) squares += (value - mean) * (value - mean);
  return count_of(repeats) > 1 ? squares / (count_of(repeats) - 1) : 0;
}

// The 99th percentile of Student's t.
double student_t(double freedom) {
  using namespace boost::math::policies;
  // Damaged times give "not a number" instead of an exception. Without `long double` it compiles faster.
  using Policy = policy<domain_error<ignore_error>, promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, Policy>(freedom), 0.99);
}

// The margin of mean(b) - scale * mean(a).
std::optional<double> margin_between(const Repeats& a, const Repeats& b, double scale) {
  const double in_a = count_of(a);
  const double in_b = count_of(b);
  if (in_a < 2 && in_b < 2) return std::nullopt;
  const double of_a = variance_of(a) * scale * scale;
  const double of_b = variance_of(b);
  if (of_a + of_b == 0) return 0;
  // The margin if both sides are equally noisy.
  const double shared = ((in_a - 1) * of_a + (in_b - 1) * of_b) / (in_a + in_b - 2);
  const double student = student_t(in_a + in_b - 2) * std::sqrt(shared * (1 / in_a + 1 / in_b));
  if (in_a < 2 || in_b < 2) return student;
  const double part_a = of_a / in_a;
  const double part_b = of_b / in_b;
  const double freedom =
      std::pow(part_a + part_b, 2) / (part_a * part_a / (in_a - 1) + part_b * part_b / (in_b - 1));
  // Welch's margin is too narrow if one side's few runs agree by chance, so take the wider of the two.
  return std::max(student, student_t(freedom) * std::sqrt(part_a + part_b));
}

}  // namespace

double Repeats::mean() const {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / count_of(*this);
}

double Repeats::median() const {
  if (values.empty()) return 0;
  std::vector<double> all = values;
  const auto middle = all.begin() + static_cast<std::ptrdiff_t>(all.size() / 2);
  std::nth_element(all.begin(), middle, all.end());
  return all.size() % 2 == 1 ? *middle : (*middle + *std::max_element(all.begin(), middle)) / 2;
}

std::optional<double> Repeats::margin() const {
  if (values.size() < 2) return std::nullopt;
  return student_t(count_of(*this) - 1) * std::sqrt(variance_of(*this) / count_of(*this));
}

Change difference(const Repeats& a, const Repeats& b) {
  return {b.mean() - a.mean(), margin_between(a, b, 1)};
}

std::optional<Change> relative_difference(const Repeats& a, const Repeats& b) {
  if (a.mean() <= 0) return std::nullopt;
  const double ratio = b.mean() / a.mean();
  const std::optional<double> margin = margin_between(a, b, ratio);
  return Change{ratio - 1, margin ? std::optional(*margin / a.mean()) : std::nullopt};
}

}  // namespace taushim
