#pragma once

#include <algorithm>

#include "core/format/job_summary.hpp"

namespace taushim {

/// The POP model's efficiencies, each from 0 to 1.
struct Efficiency {
  double parallel;
  double load_balance;
  double communication;
};

inline Efficiency efficiency_of(const JobSummary& job) {
  const auto share = [](double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 1; };
  const Spread compute = job.compute();
  const double mean = compute.mean_of(job.ranks);
  const double run = job.measured().most;
  return {share(mean, run), share(mean, compute.most), share(compute.most, run)};
}

}  // namespace taushim
