#include "tools/analysis/verdict/report.hpp"

#include "tools/analysis/symbols/resolver.hpp"
#include "tools/analysis/trace/run_trace.hpp"
#include "tools/analysis/verdict/thresholds.hpp"
#include "tools/analysis/verdict/traced.hpp"
#include "tools/analysis/waits/dated_waits.hpp"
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

Run part_of(Run run, const RunPart& part) {
  restrict_to(run, part);
  return run;
}

bool may_have_failed(const Run& run, const Survey& survey) {
  return survey.sealed_ranks < survey.summary.ranks ||
         survey.summary.spread_of(metrics::kExitStatus).ranks != 0 || status::CommandEnd::of(run.folder());
}

std::unique_ptr<Report::BeforeStall> judge_until(double seconds, const Path& folder, RunPart part) {
  auto before = std::make_unique<Report::BeforeStall>();
  std::tie(part.until, part.ends_in_time) = std::pair(seconds, true);
  try {
    Run run = part_of(Run(folder), part);
    before->summary = survey_of(run, 1).summary;
    before->diagnosis = diagnose(before->summary);
  } catch (const EmptyPart&) {
    before->diagnosis.verdict = Verdict::stalled;
  }
  return before;
}

}  // namespace

// Only the whole run shows which of a site's time is waiting, so a window is cut from that table.
// NOLINTBEGIN(misc-no-recursion): the inner report has no window.
Report::ChosenPart Report::choose(Run run, const RunPart& part) {
  if (!part.from && !part.until) return {part_of(std::move(run), part)};
  Report whole(std::move(run), 1, {.has_rank = part.has_rank}, Columns::with);
  whole.analyze();
  SiteTimes& times = whole.survey.columns->sites;
  const std::vector<double>& edges = whole.survey.columns->edges;
  date_waits(times, whole.diagnosis.waits, whole.survey.index, edges);
  const auto [from, until] =
      restrict_to(whole.run, {part.from, part.until}).value_or(std::array<double, 2>());
  return {std::move(whole.run), waiting_shares_within(times, from, until, whole.survey.index, edges)};
}

Report::Report(Run results, std::size_t most_rows, const RunPart& part, Columns columns)
    : Report(choose(std::move(results), part), most_rows, part, columns) {}
// NOLINTEND(misc-no-recursion)

Report::Report(ChosenPart chosen, std::size_t most_rows, const RunPart& part, Columns columns)
    : run(std::move(chosen.run)),
      top(most_rows),
      survey(survey_of(run, top, columns)),
      diagnosis(diagnose(survey.summary, nullptr, chosen.waiting ? &*chosen.waiting : nullptr)) {
  if (!run.is_ours() || !may_have_failed(run, survey)) return;
  const status::Ending& ending =
      status.emplace(status::look_at(run.folder(), run.world_size(), resolve_frames)).ending;
  if (ending.kind == status::Ending::Kind::finished && !ending.is_failure()) {
    status.reset();
    return;
  }
  judge_failure();
  if (ending.stalled_seconds > thresholds::kLeastGain * survey.summary.measured().most &&
      ending.advanced_until < part.until.value_or(HUGE_VAL))
    before_stall = judge_until(ending.advanced_until, run.folder(), part);
}

void Report::judge_failure() {
  if (!status || !status->ending.is_failure()) return;
  if (survey.summary.measured().most < thresholds::kShortestFailedRunSeconds) {
    // These two may be why it failed.
    std::erase_if(diagnosis.findings, [&](const Finding& finding) {
      const bool stays = std::holds_alternative<causes::SeparateJobs>(finding.cause) ||
                         std::holds_alternative<causes::GrowingMemory>(finding.cause);
      diagnosis.unexplained.other += stays ? 0 : finding.seconds;
      return !stays;
    });
  }
  if (diagnosis.findings.empty())
    diagnosis.verdict = survey.summary.complete() ? Verdict::failed : Verdict::incomplete;
}

Judged Report::judged() const {
  return before_stall ? Judged{before_stall->summary, before_stall->diagnosis}
                      : Judged{survey.summary, diagnosis};
}

void Report::analyze() {
  std::optional<WaitStates> traced = waits_from_trace(run, survey, trace_use);
  if (traced) {
    const TraceEvidence evidence = evidence_of(*traced, survey.index);
    diagnosis = diagnose(survey.summary, &evidence);
    judge_failure();
    waits = std::move(*traced);
  }
  // One-sided synchronization and file calls leave nothing in a trace that says who took part.
  std::set<std::uint32_t> traced_sites;
  for (const Wait& wait : waits.waits) traced_sites.insert(wait.site);
  for (const Wait& wait : waits_by_rank(survey, diagnosis.waits)) {
    if (!traced_sites.contains(wait.site)) waits.waits.push_back(wait);
  }
}

}  // namespace taushim
