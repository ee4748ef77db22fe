#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tools/analysis/compare/run_figures.hpp"

namespace taushim {

/// What a call, a site, a path, a function or a timer costs on one side of a comparison, A or B. Counts are
/// means over that side's runs. It is empty if none of them has the item.
struct Usage {
  /// The mean over all ranks, in each run.
  Repeats seconds;
  /// Zero for a function, since samples count no calls.
  std::uint64_t calls = 0;
  std::uint64_t bytes_sent = 0;
  bool is_estimate = false;
  Place place;

  [[nodiscard]] bool empty() const { return seconds.values.empty(); }
};

struct UsageChange {
  std::string name;
  Usage a;
  Usage b;
  Change seconds;
};

struct FigureChange {
  std::string name;
  Repeats a;
  Repeats b;
};

/// A finding counts for a side if most of its runs have it, and is absent only if none has.
struct FindingChange {
  enum class Fate : std::uint8_t { gone, added, stays, unclear };

  /// The finding as a run of B words it, or a run of A if B lacks it.
  NamedFinding finding;
  Fate fate = Fate::unclear;
  /// How many runs of each side have it, and its mean seconds per rank in those.
  std::array<std::size_t, 2> runs{};
  std::array<double, 2> seconds{};
};

struct PairChange {
  std::string key;
  /// The distinct values on each run's ranks; empty if it lacks the key.
  std::vector<std::string> a;
  std::vector<std::string> b;
};

/// What more or fewer ranks did for the same problem.
struct Scaling {
  enum class Factor : std::uint8_t { none, load_balance, communication, computation };

  double speedup;
  double ideal_speedup;
  /// All ranks' time outside MPI in A, over that in B.
  double computation;
  Factor fell_most = Factor::none;
};

/// Lists have the largest change first.
struct Comparison {
  FigureChange seconds;
  /// Nothing unless every run measured it.
  std::optional<FigureChange> wall_seconds;
  /// The budget is in seconds per rank, and efficiencies are shares. Both have only what every run has.
  std::vector<FigureChange> budget;
  std::vector<FigureChange> efficiency;
  std::vector<FindingChange> findings;
  std::vector<UsageChange> calls;
  /// Each of the next three is empty unless every run recorded it.
  std::vector<UsageChange> sites;
  std::vector<UsageChange> paths;
  std::vector<UsageChange> functions;
  std::vector<UsageChange> timers;
  /// Settings and metadata are taken from each side's first run.
  std::vector<PairChange> settings;
  /// Without the keys that always differ, such as process ids.
  std::vector<PairChange> metadata;
  /// Only for different numbers of ranks.
  std::optional<Scaling> scaling;
};

/// Throws if the runs of one side differ in size.
Comparison compare_runs(const RepeatedRuns& a, const RepeatedRuns& b);

/// 0.1 for `10%` or `10`; nothing if the text is not a percentage.
std::optional<double> parse_percentage(std::string_view text);

}  // namespace taushim
