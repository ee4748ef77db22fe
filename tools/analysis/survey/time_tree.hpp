#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/summary/job_summary.hpp"

namespace taushim {

/// Time at the end of one path of callers, summed over ranks.
struct TimeLeaf {
  /// Empty if the time has no place in the code.
  CallPath path;
  TimePart part = TimePart::computing;
  /// The MPI call, the system call or the like. Empty for computing.
  std::string what;
  double seconds = 0;
  /// These two are set only for an MPI call in the run.
  const CallSite* site = nullptr;
  PathTotals totals;
};

/// Gives each second of the ranks' lives a path of callers, where one is known.
class TimeTree {
 public:
  /// `pieces` has the rank's run outside MPI.
  void add(const RankData& rank, const MetricValues& values, std::span<const TimePiece> pieces);
  /// Costliest first. They refer to `summary`.
  [[nodiscard]] std::vector<TimeLeaf> leaves(const PathIndex& paths, const JobSummary& summary) const;

 private:
  std::map<std::tuple<std::uint32_t, TimePart, std::string>, double> seconds_;
  /// In seconds since MPI_Init: where each rank's record of MPI_Finalize ends, and when the last one began.
  std::vector<double> finalize_ends_;
  double last_arrival_ = 0;
};

/// Time under one of the program's own functions.
struct OwnFunction {
  /// In it and in the libraries that it calls, by `TimePart`.
  std::array<double, kTimePartNames.size()> parts{};
  double seconds = 0;
  /// With the program's other functions that it calls.
  double inclusive = 0;
  std::map<Place, double> by_line;
};
std::map<std::string, OwnFunction> own_functions(const std::vector<TimeLeaf>& leaves);

}  // namespace taushim
