#pragma once

#include <string>

#include "tools/analysis/findings/findings.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/survey/survey.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// Whether the waits come from a trace, and if not, why.
struct TraceUse {
  enum class Outcome : std::uint8_t { no_trace, used, some_ranks_untraced, too_short, suspended, unreadable };

  Outcome outcome = Outcome::no_trace;
  /// The share of the run that the trace covers.
  double coverage = 1;
  std::string read_error;
};

/// Everything that the writers of reports know about a run.
struct Report {
  /// `most_rows` is for each list of the text report.
  Report(Run results, std::size_t most_rows);

  /// Fills in `waits`. If there is a trace it reads all of it, and revises `diagnosis`.
  void analyze();

  Run run;
  std::size_t top;
  Survey survey;
  TraceUse trace_use;
  WaitStates waits;
  Diagnosis diagnosis;
};

}  // namespace taushim
