#pragma once

#include <algorithm>
#include <optional>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// The POP model's efficiencies, each from 0 to 1.
struct Efficiency {
  double parallel;
  double load_balance;
  double communication;
  /// The share of the compute threads' time outside MPI that is work. Nothing if the run does not tell.
  std::optional<double> threads;
  /// Their product is `communication`. Only a diagnosis splits it.
  double serialisation = 1;
  double transfer = 1;

  [[nodiscard]] double overall() const { return parallel * threads.value_or(1); }
};

inline Efficiency efficiency_of(const JobSummary& job) {
  const auto share = [](double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 1; };
  const Spread compute = job.compute();
  const double mean = compute.mean_of(job.ranks);
  const double run = job.measured().most;
  double work = 0, capacity = 0;
  for (const RankFacts& rank : job.facts) {
    capacity += rank.threads * rank.outside_mpi();
    work += rank.threads * rank.outside_mpi() * rank.thread_efficiency();
  }
  return {share(mean, run), share(mean, compute.most), share(compute.most, run),
          std::isnan(work) ? std::nullopt : std::optional(share(work, capacity))};
}

}  // namespace taushim
