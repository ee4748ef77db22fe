#include "tools/analysis/verdict/report.hpp"

#include "tools/analysis/trace/run_trace.hpp"
#include "tools/analysis/verdict/traced.hpp"
#include "tools/analysis/waits/stored_analysis.hpp"

namespace taushim {
namespace {

// Nothing if the profile's estimate is the better guide, with the reason in `use`.
std::optional<WaitStates> waits_from_trace(Run& run, Survey& survey, TraceUse& use) {
  using Outcome = TraceUse::Outcome;
  if (survey.traced_ranks < survey.summary.ranks) {
    use.outcome = survey.traced_ranks == 0 ? Outcome::no_trace : Outcome::some_ranks_untraced;
    return std::nullopt;
  }
  if (survey.summary.notes.contains(kSuspendedNote)) {
    use.outcome = Outcome::suspended;
    return std::nullopt;
  }
  try {
    const trace::Trace trace = trace::trace_of(run);
    std::string warning;
    std::optional<StoredAnalysis> stored = load_analysis(run.folder(), trace, warning);
    TeamOfOne team;
    const TraceExtent extent = stored ? stored->extent : extent_of(trace, team);
    use = {extent.is_enough() ? Outcome::used : Outcome::too_short, extent.coverage};
    if (use.outcome != Outcome::used) return std::nullopt;
    TraceAnalysis analysis =
        stored ? std::move(stored->analysis) : analyze_trace(trace, extent.horizon, team);
    if (!warning.empty()) analysis.warnings.push_back(warning);
    return wait_states_of(std::move(analysis), trace, survey.index);
  } catch (const std::runtime_error& error) {
    use = {.outcome = Outcome::unreadable, .read_error = error.what()};
  }
  return std::nullopt;
}

}  // namespace

Report::Report(Run results, std::size_t most_rows)
    : run(std::move(results)),
      top(most_rows),
      survey(survey_of(run, top)),
      diagnosis(diagnose(survey.summary)) {}

void Report::analyze() {
  std::optional<WaitStates> traced = waits_from_trace(run, survey, trace_use);
  if (!traced) {
    waits.waits = estimate_waits(survey, account_for_time(survey.summary));
    return;
  }
  const TraceEvidence evidence = evidence_of(traced->waits, survey.index);
  diagnosis = diagnose(survey.summary, &evidence);
  waits = std::move(*traced);
  // One-sided synchronization and file calls leave nothing in a trace that says who took part.
  for (const Wait& wait : estimate_waits(survey, account_for_time(survey.summary, &evidence.waiting))) {
    if (!evidence.waiting.contains(survey.index.site(wait.site))) waits.waits.push_back(wait);
  }
}

}  // namespace taushim
