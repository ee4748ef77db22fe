#pragma once

#include <optional>

#include "tools/analysis/compare/run_figures.hpp"

namespace taushim {

/// One line of a list of runs. A run that cannot be read has only its folder, start and error.
struct RunEntry {
  enum class Ending : std::uint8_t {
    finished,
    running,
    died,     ///< Killed, crashed or aborted.
    partial,  ///< The ranks that have data finished, but some ranks have none.
    damaged,
  };

  Path folder;
  /// Seconds since the epoch; zero if unknown.
  double start = 0;
  Ending ending = Ending::damaged;
  std::string error;
  std::string program;
  int ranks = 0;
  double seconds = 0;
  std::optional<double> wall_seconds;
  /// Parallel efficiency, times thread efficiency if the run measured that.
  double efficiency = 0;
  double core_hours = 0;
  std::optional<NamedFinding> top_finding;

  [[nodiscard]] double core_hours_lost() const { return core_hours * (1 - efficiency); }
  /// As `taushim run --name` gave it.
  [[nodiscard]] std::string name() const;
};

/// Whatever `read` throws becomes the entry's error.
RunEntry entry_of(const Path& folder, const std::function<RunFigures(const Path&)>& read);

}  // namespace taushim
