#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// A value for each stretch between two neighbouring edges.
using ByColumn = std::vector<double>;

void add_scaled(ByColumn& sums, const ByColumn& values, double factor);

/// Where a rank's intervals begin and where the last ends, in seconds since MPI_Init.
std::vector<double> interval_edges(const RankData& rank);

/// Distributes a rank's totals over time, as far as its intervals allow. An interval lists only its costliest
/// sites and sampled frames. The rest of each total is spread in proportion to the time that is not listed.
class IntervalShares {
 public:
  /// `edges` are seconds since MPI_Init, in order. An interval that crosses one is divided by its length.
  /// `rank` and `symbols` must outlive this.
  IntervalShares(const RankData& rank, std::span<const double> edges, const SymbolTable& symbols);

  /// The values of a metric that adds up; zeros if it was not measured.
  [[nodiscard]] ByColumn values_of(const Metric& metric) const;
  /// The seconds that were measured, which leaves out pauses.
  [[nodiscard]] ByColumn measured() const;
  /// The shares of an MPI site's time.
  [[nodiscard]] const ByColumn& time_of(std::uint32_t site) const;
  /// The shares of its calls, which are taken to lie evenly in the intervals that may have any.
  [[nodiscard]] ByColumn calls_of(std::uint32_t site) const;
  /// The shares of a sample outside MPI, which are those of its innermost function.
  [[nodiscard]] const ByColumn& of_sample(const SampleData& sample) const;
  /// What the intervals themselves list of a site, or of a sample's function. Empty if that is nothing.
  [[nodiscard]] ByColumn listed_time_of(std::uint32_t site) const;
  [[nodiscard]] ByColumn listed_samples_of(const SampleData& sample) const;

 private:
  /// A value for each interval.
  using ByInterval = std::vector<double>;
  struct Overlap {
    std::size_t interval;
    std::size_t column;
    double share;
  };

  void share_sites();
  void share_samples();
  [[nodiscard]] ByInterval by_interval(const Metric& metric) const;
  [[nodiscard]] ByInterval lengths() const;
  [[nodiscard]] ByColumn in_columns(const ByInterval& values) const;
  /// If all weights are zero, it uses the intervals' lengths.
  [[nodiscard]] ByColumn shares_by(const ByInterval& weights) const;
  [[nodiscard]] std::string function_of(const Frame& frame) const;

  const RankData& rank_;
  const SymbolTable& symbols_;
  std::vector<IntervalData> intervals_;
  std::size_t columns_;
  std::vector<Overlap> overlaps_;
  std::map<std::uint32_t, ByInterval> listed_sites_;
  std::map<std::uint32_t, ByColumn> site_shares_;
  ByColumn unlisted_sites_;
  std::map<std::string, ByColumn> listed_functions_;
  ByColumn unlisted_functions_;
  std::map<std::string, ByColumn> listed_samples_;
};

}  // namespace taushim
