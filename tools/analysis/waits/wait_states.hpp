#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/analysis/survey/survey.hpp"
#include "tools/analysis/waits/wait_table.hpp"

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
constexpr int kUnknownRank = -1;

/// What a rank was doing: computing between two sites, or inside a call.
struct Activity {
  /// The site after which the computing began. It is `kNoSite` inside a call, and in an estimate.
  std::uint32_t after = kNoSite;
  /// The site that ended the computing, or the call.
  std::uint32_t before = kNoSite;
  bool in_mpi = false;
  // NOLINTNEXTLINE(readability-implicit-bool-conversion): in the comparison that the compiler writes.
  auto operator<=>(const Activity&) const = default;
};
TAUSHIM_FIELDS(Activity, after, before, in_mpi)

/// The time that one rank lost at one site for one cause. Sites are numbered by the survey's index.
struct Wait {
  WaitKind kind = WaitKind::imbalance;
  int rank = 0;
  std::uint32_t site = 0;
  /// `kUnknownRank` where an estimate cannot tell.
  int late_rank = 0;
  /// What the late rank was doing for most of the wait.
  Activity cause;
  double seconds = 0;
  /// How many times it waited; zero in an estimate.
  std::uint64_t count = 0;
  /// How long the late rank's activity lasted, in all.
  double cause_seconds = 0;
  /// If the late rank was itself waiting, the rank at the head of that chain; otherwise the late rank.
  int root_rank = kUnknownRank;
};
TAUSHIM_FIELDS(Wait, kind, rank, site, late_rank, cause, seconds, count, cause_seconds, root_rank)

/// Time on the chain of work and messages that decides the length of the run.
struct CriticalStep {
  int rank = 0;
  /// The call, or the one that ends the computing.
  std::uint32_t site = 0;
  bool in_mpi = false;
  double seconds = 0;
};
TAUSHIM_FIELDS(CriticalStep, rank, site, in_mpi, seconds)

struct WaitStates {
  bool is_estimate = true;
  std::vector<Wait> waits;
  /// Warnings about journals that ended early, and about a stored analysis that could not be used.
  std::vector<std::string> read_warnings;
  /// Whether calls are missing from the middle of the trace.
  bool has_gaps = false;
  /// From a trace; the costliest first.
  std::vector<CriticalStep> critical_path;
};

/// The waits at one site for one reason, over all ranks.
struct WaitGroup {
  WaitKind kind = WaitKind::imbalance;
  std::uint32_t site = 0;
  double seconds = 0;
  std::uint64_t count = 0;
  /// The ranks that lose at least a quarter as much as the worst.
  std::vector<int> ranks;
  /// The rank that is waited for most, and for how long.
  int late_rank = 0;
  double seconds_for_late_rank = 0;
  /// The late rank's costliest activity, and the rank at the head of the chain if that is waiting.
  Activity cause;
  int root_rank = kUnknownRank;
};

/// Sums waits by site and kind, costliest first. Groups that would show as 0.0% of the job are left out.
std::vector<WaitGroup> group_waits(const std::vector<Wait>& waits, const JobSummary& job);

/// Shares each site's waiting out among its ranks, but not where a trace has measured it.
std::vector<Wait> waits_by_rank(const Survey& survey, const WaitTable& table);

/// Fills in each wait's `root_rank`.
void follow_to_roots(std::vector<Wait>& waits);

}  // namespace taushim
