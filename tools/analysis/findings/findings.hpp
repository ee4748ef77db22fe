#pragma once

#include "tools/analysis/findings/causes.hpp"

namespace taushim {

/// One reason why the job is slow.
struct Finding {
  Cause cause;
  /// Summed over ranks.
  double seconds = 0;
  bool is_estimate = false;
  /// Those that lose the most, and their part of `seconds`.
  std::vector<int> ranks;
  double seconds_of_ranks = 0;
  std::uint32_t site = kNoSite;
  std::optional<int> late_rank;
};

/// The least share of all ranks' time that is worth a finding.
constexpr double kLeastFindingShare = 0.05;

enum class Verdict : std::uint8_t {
  has_findings,
  healthy,
  // No finding, which proves nothing:
  incomplete,
  has_blind_spot,
  too_short,
  no_communication_seen,
};

struct Diagnosis {
  /// At most five, the most time first.
  std::vector<Finding> findings;
  Verdict verdict = Verdict::incomplete;
};

/// `waits` are the trace's or the same as `estimate`.
Diagnosis diagnose(const Survey& survey, const WaitStates& estimate, const WaitStates& waits);

}  // namespace taushim
