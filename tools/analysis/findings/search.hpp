#pragma once

#include "tools/analysis/findings/findings.hpp"

namespace taushim {

/// What the causes' `find` functions share. A second is blamed on one cause only, so each takes what it
/// explains.
struct FindingSearch {
  const Survey& survey;
  /// The waits that the profile supports, and the best that are known, which may be the same.
  const WaitStates& estimate;
  const WaitStates& waits;
  /// By site: seconds in MPI that no finding has taken.
  std::vector<double> unexplained;
  std::vector<Finding> findings;

  /// Whether a loss, summed over ranks, is worth a finding.
  [[nodiscard]] bool matters(double seconds) const;
};

}  // namespace taushim
