#pragma once

#include <vector>

#include "tools/report/findings/findings.hpp"

// Each detector looks for one kind of fault.
namespace taushim {

/// What the detectors share. A second is blamed on one fault only, so each takes what it explains.
struct Inquiry {
  const Survey& survey;
  /// By site: seconds in MPI that no finding has taken.
  std::vector<double> unexplained;
  std::vector<Finding> findings;

  /// Whether a loss, summed over ranks, is worth a finding.
  [[nodiscard]] bool matters(double seconds) const;
  /// "41%": the mean share of the run that `ranks` lose.
  [[nodiscard]] std::string share_of_run(double seconds, const std::vector<int>& ranks) const;
  /// "1.20 s over 4 ranks"
  [[nodiscard]] static std::string total(double seconds, const std::vector<int>& ranks);
};

/// "Ranks 0-2 wait" or "Rank 0 waits".
std::string ranks_that(const std::vector<int>& ranks, std::string_view verb);

void find_polling(Inquiry& inquiry, const WaitStates& states);
void find_slow_io(Inquiry& inquiry);
void find_tiny_messages(Inquiry& inquiry, const WaitStates& estimate);
void find_waiting(Inquiry& inquiry, const WaitStates& states);
void find_early_finishers(Inquiry& inquiry);
void find_shared_cores(Inquiry& inquiry, const WaitStates& estimate);
/// Whatever time in MPI the others have left.
void find_costly_communication(Inquiry& inquiry, bool has_trace);

}  // namespace taushim
