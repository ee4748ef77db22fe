#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/analysis/survey.hpp"

namespace taushim {

enum class WaitKind : std::uint8_t {
  late_sender,
  late_receiver,
  all_to_all,
  early_reduce,
  late_broadcast,
  /// All that a profile can tell: a site takes longer on one rank than on another.
  imbalance,
};

constexpr std::uint32_t kNoSite = UINT32_MAX;

/// What a rank was doing: computing between two sites, or inside a call.
struct Activity {
  /// `kNoSite` inside a call, and in an estimate.
  std::uint32_t after = kNoSite;
  /// The site that ended the computing, or the call.
  std::uint32_t before = kNoSite;
  bool in_mpi = false;
  // NOLINTNEXTLINE(readability-implicit-bool-conversion): in the comparison that the compiler writes.
  auto operator<=>(const Activity&) const = default;
};

/// The time that one rank lost at one site for one cause. Sites are numbered by the survey's index.
struct Wait {
  WaitKind kind = WaitKind::imbalance;
  int rank = 0;
  std::uint32_t site = 0;
  int late_rank = 0;
  /// Of the late rank, for most of the wait.
  Activity cause;
  double seconds = 0;
  /// How many times it waited; zero in an estimate.
  std::uint64_t count = 0;
  /// How long the late rank's activity lasted, in all.
  double cause_seconds = 0;
};

struct WaitStates {
  bool is_estimate = true;
  std::vector<Wait> waits;
  /// From the readers of journals that ended early.
  std::vector<std::string> read_warnings;
  /// Whether calls are missing from the middle of the trace.
  bool has_gaps = false;
};

/// The waits at one site for one reason, over all ranks.
struct WaitGroup {
  WaitKind kind = WaitKind::imbalance;
  std::uint32_t site = 0;
  double seconds = 0;
  std::uint64_t count = 0;
  /// As `worst_ranks` picks them.
  std::vector<int> ranks;
  double seconds_of_ranks = 0;
  /// The rank that is waited for most, and for how long.
  int late_rank = 0;
  double seconds_for_late_rank = 0;
  /// Those that are waited for and are not among `ranks`, and for how long.
  std::vector<int> culprits;
  double seconds_for_culprits = 0;
  /// The late rank's costliest activity: how long others waited for it, and how long it lasted, over the same
  /// waits.
  Activity cause;
  double seconds_for_cause = 0;
  double cause_seconds = 0;
};

/// The ranks that lose at least a quarter as much as the worst, and the sum of their seconds.
std::pair<std::vector<int>, double> worst_ranks(const std::vector<double>& seconds_by_rank);

/// Sums `waits`, of which there must be one. The kind and site are those with the most time.
WaitGroup sum_waits(const std::vector<const Wait*>& waits);

/// By site and kind, costliest first, without those too small to show as a share of the job.
std::vector<WaitGroup> group_waits(const std::vector<Wait>& waits, const JobSummary& job);

/// The imbalance at each site that the profile supports.
WaitStates estimate_waits(const Survey& survey);

}  // namespace taushim
