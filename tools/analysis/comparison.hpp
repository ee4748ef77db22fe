#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/analysis/survey.hpp"

namespace taushim {

/// A call, a site or a timer in one run. All zero if that run lacks it.
struct Usage {
  /// The mean over all ranks.
  double seconds = 0;
  std::uint64_t calls = 0;
  std::uint64_t bytes_sent = 0;
  bool is_estimate = false;
  Place place;
};

struct UsageChange {
  std::string name;
  Usage a;
  Usage b;

  [[nodiscard]] double seconds_gained() const { return b.seconds - a.seconds; }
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
  std::vector<UsageChange> calls;
  /// Empty unless both runs know their sites.
  std::vector<UsageChange> sites;
  std::vector<UsageChange> timers;
  std::vector<PairChange> settings;
  /// Without the keys that differ between any two runs.
  std::vector<PairChange> metadata;
  /// Only for different numbers of ranks.
  std::optional<Scaling> scaling;
};

Comparison compare_runs(const Survey& a, const Survey& b);

/// 0.1 for `10%` or `10`; nothing for what is no percentage.
std::optional<double> parse_percentage(std::string_view text);

}  // namespace taushim
