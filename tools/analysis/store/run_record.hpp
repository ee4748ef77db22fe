// The small file that a run leaves for `taushim runs`, and that stays when the run is pruned.
#pragma once

#include <map>
#include <optional>

#include "tools/analysis/store/run_row.hpp"

namespace taushim {

/// What is needed of only a few runs in a list.
struct RunDetails {
  /// The advice for each kind of cause.
  std::map<std::string, std::string> cures;
  /// The metadata that may change a program's speed.
  std::map<std::string, std::string> traits;
  /// A rank's mean seconds in each part of the budget.
  std::map<std::string, double> budget;
  /// Of all ranks, without the polls that found nothing.
  double mpi_calls = 0;
};

struct RunRecord {
  /// Each part is a line of the file, so that a reader parses no more than it needs.
  enum class Depth : std::uint8_t { row, hosts, details };

  RunRow row;
  /// Each host's pace: how long its ranks take for their work, as a ratio to those of the job's other hosts.
  /// Zero where the job does not tell.
  std::map<std::string, double> hosts;
  RunDetails details;
  /// Names the files that showed the run's end. The job's own record has none, since it comes before them.
  std::optional<std::string> stamp;

  /// It lacks the row's folder, which the reader knows.
  [[nodiscard]] std::string text() const;
  /// Nothing if the text is damaged, or is of a later version.
  static std::optional<RunRecord> parse(std::string_view text, Depth depth);
};

}  // namespace taushim
