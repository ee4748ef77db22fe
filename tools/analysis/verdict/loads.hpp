// Each rank's time outside MPI by stretch, and the one function that says what changing it would gain.
#pragma once

#include <algorithm>
#include <functional>

#include "tools/analysis/verdict/groups.hpp"
#include "tools/analysis/waits/wait_table.hpp"

namespace taushim {

/// A figure for each of the job's facts.
using ByRank = std::vector<double>;

double sum_of(const ByRank& seconds);
std::size_t index_of_most(const ByRank& seconds);

class Loads {
 public:
  /// The time that leads up to the calls on one path. The last stretch pools the rest, and its keys are zero.
  struct Stretch {
    std::uint32_t site = 0;
    std::uint32_t path = 0;
    /// Whether a rank gets there only once or twice.
    bool is_one_off = false;
    ByRank seconds;
  };
  /// The seconds that a rank would have in a stretch after some change. Both are given by index.
  using Change = std::function<double(std::size_t stretch, std::size_t rank)>;

  /// `groups` must outlive this.
  Loads(const JobSummary& job, const Groups& groups, const WaitTable& waits);

  /// How much sooner the slowest rank would arrive after the change. `waiting` is the job's, summed over
  /// ranks, and shows how tightly the stretches hold the ranks together.
  [[nodiscard]] double gain(const Change& change, double waiting) const;
  /// For each rank, the waiting that would remain if the totals were even, and that if each stretch were.
  [[nodiscard]] double waiting_beyond_totals(double waiting) const;
  [[nodiscard]] double waiting_beyond_stretches(double waiting) const;

  /// The change by which each rank has `seconds` less.
  [[nodiscard]] Change without(const ByRank& seconds) const;
  void apply(const Change& change);
  /// Takes out ranks that hold nobody up. `ranks` has sorted indices.
  void leave_out(std::vector<std::size_t> ranks);

  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  [[nodiscard]] ByRank totals() const;
  /// Each rank's entry is the mean over its group.
  [[nodiscard]] ByRank group_means(const ByRank& seconds) const;
  [[nodiscard]] bool is_left_out(std::size_t rank) const {
    return std::ranges::binary_search(left_out_, rank);
  }
  /// The number of those that are not left out.
  [[nodiscard]] double ranks() const {
    return static_cast<double>(groups_.of_rank.size() - left_out_.size());
  }
  /// Whether the run lacks stretches, so that they were worked out from how long ranks wait.
  [[nodiscard]] bool is_inferred() const { return is_inferred_; }

 private:
  /// When the slowest rank arrives if ranks meet only at the end, and if they meet after each stretch.
  struct Arrival {
    double loose = 0;
    double tight = 0;
  };

  [[nodiscard]] bool holds_ranks_together(const JobSummary& job, const Stretch& stretch) const;
  void choose_stretches(const JobSummary& job, const WaitTable& waits);
  void infer_from_waiting(const JobSummary& job, const WaitTable& waits);
  [[nodiscard]] Change unchanged() const;
  [[nodiscard]] Arrival arrival(const Change& change) const;
  [[nodiscard]] double time_without_transfer(double waiting) const;

  const Groups& groups_;
  std::vector<Stretch> stretches_;
  std::vector<std::size_t> left_out_;
  bool is_inferred_ = true;
};

}  // namespace taushim
