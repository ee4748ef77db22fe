#include "tools/render/notes.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string count_of_ranks(int count) { return counted(static_cast<std::uint64_t>(count), "rank"); }

std::optional<std::string> why_not_traced(const TraceUse& use) {
  switch (use.outcome) {
    case TraceUse::Outcome::some_ranks_untraced: return "some ranks were not traced";
    case TraceUse::Outcome::too_short:
      return fmt::format("the trace covers only {} of the run", readable_share(use.coverage));
    case TraceUse::Outcome::suspended: return "the trace includes the time in which the job was suspended";
    case TraceUse::Outcome::unreadable: return "the trace cannot be read: " + use.read_error;
    default: return std::nullopt;
  }
}

}  // namespace

std::string sentence_for(const BlindSpot& spot) {
  switch (spot.kind) {
    case BlindSpot::Kind::dropped_records:
      return fmt::format("{} calls, messages or requests could not be recorded", spot.count);
    case BlindSpot::Kind::outgrown_files:
      return fmt::format("the data file of {} could not grow, so later sites are missing",
                         counted(spot.count, "rank"));
    case BlindSpot::Kind::suspended_ranks:
      return fmt::format(
          "rank {} was suspended while others ran on, and their wait for it hides other causes", spot.count);
    case BlindSpot::Kind::inconsistent_ranks:
      return fmt::format("the figures of {} do not add up: one thread's MPI calls took longer than the run",
                         counted(spot.count, "rank"));
    case BlindSpot::Kind::noted_by_job: return spot.note;
    case BlindSpot::Kind::no_calls: break;
  }
  return "no MPI calls were seen between MPI_Init and MPI_Finalize. If there were any, they went by "
         "PMPI names, or were left out by a select file or MPI_Pcontrol";
}

std::vector<std::string> losses_of(const JobSummary& summary) {
  std::vector<std::string> losses;
  for (const BlindSpot& spot : blind_spots_of(summary)) losses.push_back(sentence_for(spot));
  if (summary.overlapping_ranks != 0) {
    losses.push_back(
        fmt::format("threads of {} were in MPI at once, so shares are of {} in all, not of the run's {}",
                    count_of_ranks(summary.overlapping_ranks), readable_seconds(summary.share_base),
                    readable_seconds(summary.measured().sum)));
  }
  for (const auto& [sentence, kind] : summary.notes) {
    if (kind == NoteKind::remark) losses.push_back(sentence);
  }
  if (summary.truncated_traces != 0) {
    losses.push_back(fmt::format("the trace of {} ends early; the profile is complete",
                                 count_of_ranks(summary.truncated_traces)));
  }
  if (std::any_of(summary.calls.begin(), summary.calls.end(),
                  [](auto& call) { return call.second.time_is_estimated; })) {
    losses.emplace_back(
        "a time marked ~ is an estimate, since only some very short calls were timed; counts are exact");
  }
  return losses;
}

std::string waiting_beyond_sites(const Report& report) {
  const WaitTable& table = report.diagnosis.waits;
  const double slack = table.budget.waiting / 50;
  double listed = 0;
  for (const WaitGroup& group : group_waits(report.waits.waits, report.survey.summary))
    listed += group.seconds;
  const double rest = table.budget.waiting - table.in_finalize - listed;
  std::vector<std::string> parts;
  if (table.in_finalize > slack)
    parts.push_back(
        fmt::format("also has {} in MPI_Finalize, for the last rank", readable_total(table.in_finalize)));
  if (rest > slack)
    parts.push_back(fmt::format("also has {} in waits too small to list", readable_total(rest)));
  if (-rest > slack)
    parts.push_back(
        fmt::format("counts {} of these waits as transfer, since they are as short as the latency",
                    readable_total(-rest)));
  return parts.empty() ? "" : fmt::format("The budget {}.", fmt::join(parts, ", and "));
}

// Sampling misses time in the kernel, and threads that start and end between two of the observer's wake-ups.
std::string unsampled_text(const Survey& survey) {
  const double cpu = survey.summary.spread_of(metrics::kCpuSeconds).sum;
  const double rest = cpu - survey.samples.tree().at(0).seconds;
  if (rest < 0.05 * cpu || rest < 0.05 * survey.summary.ranks) return {};
  return fmt::format(
      "The samples do not explain {} of all CPU time ({} a rank): that is the kernel's, or very short "
      "threads'.",
      readable_share(rest / cpu), readable_seconds(rest / survey.summary.ranks));
}

// With sessions, ranks begin at different times, so the path may be longer than any rank's run.
double critical_seconds(const Report& report) {
  double length = 0;
  for (const CriticalStep& step : report.waits.critical_path) length += step.seconds;
  return std::max(length, report.survey.summary.measured().most);
}

std::string verdict_text(const Report& report) {
  const auto [summary, diagnosis] = report.judged();
  std::string verdict = verdict_text(diagnosis, summary);
  if (!report.before_stall || diagnosis.verdict == Verdict::stalled) return verdict;
  return fmt::format("{} This is about the {} before the job stopped advancing.", verdict,
                     readable_seconds(summary.measured().most));
}

std::vector<std::string> notes_of(const Report& report) {
  const Survey& survey = report.survey;
  std::vector<std::string> all;
  const std::vector<std::string> damage = report.run.damage();
  if (!survey.missing_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: no data from {}{}", name_ranks(survey.missing_ranks),
        damage.empty() ? ", which lacked the shim, could not write, or ended inside MPI_Init" : ""));
  }
  all.insert(all.end(), damage.begin(), damage.end());
  if (!survey.unfinished_ranks.empty()) {
    all.push_back(fmt::format(
        "incomplete: {} did not finish MPI_Finalize; a call in progress counts up to the last known time",
        name_ranks(survey.unfinished_ranks)));
  }
  for (std::string& loss : losses_of(survey.summary)) all.push_back(std::move(loss));
  for (const std::string& path : report.run.rebuilt_files()) all.push_back(note_on_changed_file(path));
  for (std::string& caveat : report.run.caveats()) all.push_back(std::move(caveat));
  if (const auto reason = why_not_traced(report.trace_use))
    all.push_back("waits are estimated from the profile, since " + *reason);
  all.insert(all.end(), report.waits.read_warnings.begin(), report.waits.read_warnings.end());
  if (report.waits.has_gaps)
    all.emplace_back("calls are missing from the trace, so a wait may be blamed on the wrong rank");
  if (report.trace_use.outcome == TraceUse::Outcome::used && report.trace_use.coverage < 1)
    all.push_back(
        fmt::format("waits are those of the first {} of the run", readable_share(report.trace_use.coverage)));
  return all;
}

}  // namespace taushim
