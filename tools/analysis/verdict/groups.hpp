#pragma once

#include "core/summary/job_summary.hpp"

namespace taushim {

/// Ranks that run the same code on the same problem. Only within a group can loads be compared.
struct Group {
  /// Indices into the job's facts, in order.
  std::vector<std::size_t> members;
  std::string name;
};

struct Groups {
  /// In the order of their first ranks.
  std::vector<Group> all;
  /// An index into `all` for each of the job's facts.
  std::vector<std::size_t> of_rank;

  static Groups of(const JobSummary& job);
};

/// The numbers of the ranks at these indices of the job's facts.
std::vector<int> rank_numbers(const JobSummary& job, const std::vector<std::size_t>& indices);

}  // namespace taushim
