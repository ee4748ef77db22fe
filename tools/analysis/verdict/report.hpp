#pragma once

#include <memory>
#include <string>

#include "tools/analysis/run/run_part.hpp"
#include "tools/analysis/status/ending.hpp"
#include "tools/analysis/survey/survey.hpp"
#include "tools/analysis/verdict/findings.hpp"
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

/// What the findings are about.
struct Judged {
  const JobSummary& summary;
  const Diagnosis& diagnosis;
};

/// Everything that the writers of reports know about a run.
struct Report {
  /// `most_rows` is for each list of the text report.
  Report(Run results, std::size_t most_rows, const RunPart& part = {}, Columns columns = Columns::without);

  /// Fills in `waits`. If there is a trace it reads all of it, and revises `diagnosis`.
  void analyze();

  /// The whole run; or if the job has stalled, the part before that, since a hang calls for no tuning.
  [[nodiscard]] Judged judged() const;

  Run run;
  std::size_t top;
  Survey survey;
  TraceUse trace_use;
  WaitStates waits;
  Diagnosis diagnosis;
  /// Nothing if the job finished without a failure, or for another tool's profiles.
  std::optional<status::JobStatus> status;

  struct BeforeStall {
    JobSummary summary;
    Diagnosis diagnosis;
  };
  std::unique_ptr<BeforeStall> before_stall;

 private:
  struct ChosenPart {
    Run run;
    std::optional<WaitingShares> waiting;
  };

  /// Revises `diagnosis` if the job failed.
  void judge_failure();

  static ChosenPart choose(Run run, const RunPart& part);
  Report(ChosenPart chosen, std::size_t most_rows, const RunPart& part, Columns columns);
};

}  // namespace taushim
