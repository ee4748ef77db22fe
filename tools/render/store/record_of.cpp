#include "tools/render/store/record_of.hpp"

#include "tools/analysis/store/job_cost.hpp"
#include "tools/analysis/verdict/report.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/text/ending_text.hpp"

namespace taushim {
namespace {

void add_findings(RunRecord& record, const JobSummary& job, const Diagnosis& diagnosis) {
  constexpr std::size_t kMostFindings = 4;
  for (const Finding& finding : first_of(diagnosis.findings, kMostFindings)) {
    const FindingText words = text_of(finding, job, diagnosis.budget());
    RunCause& cause = record.row.causes.emplace_back(gain_of(finding));
    cause.kind = words.kind;
    cause.text = words.text;
    cause.where = finding.site.place.caller.empty() ? "" : finding.site.place.where();
    record.details.cures.emplace(words.kind, words.next_step);
  }
}

// Many codes write checkpoints and run until their time is up, so that alone loses nothing.
bool loses_everything(const status::Ending& ending) {
  using Kind = status::Ending::Kind;
  return ending.kind != Kind::finished && ending.kind != Kind::running && ending.kind != Kind::time_limit &&
         ending.sign != status::Ending::Sign::after_finalize;
}

void add_ending(RunRecord& record, const status::JobStatus& status) {
  RunRow& row = record.row;
  const status::EndingText words = status::text_of(status);
  row.ending = name_of(status.ending.kind);
  row.ending_text = words.text;
  if (!loses_everything(status.ending)) return;
  row.useful_seconds = 0;
  // A job that was killed may have been cancelled on purpose, and so there is nothing to cure.
  const bool has_cure = status.ending.kind != status::Ending::Kind::killed;
  const Place& place = status.ending.place;
  row.causes.insert(row.causes.begin(), {.kind = row.ending,
                                         .text = words.text,
                                         .where = place.caller.empty() ? "" : place.where(),
                                         .idle_share = has_cure ? 1.0 : 0.0});
  record.details.cures.emplace(row.ending, words.next_step.empty()
                                               ? "`taushim report` shows where each rank was last seen."
                                               : words.next_step);
}

RunRecord record_of(const JobSummary& job, const Diagnosis& diagnosis, const Judged& judged) {
  RunRecord record = figures_of_record(job, diagnosis);
  record.row.ended = record.row.ending = "finished";
  record.row.ending_text = status::kFinishedText;
  add_findings(record, judged.summary, judged.diagnosis);
  return record;
}

}  // namespace

RunRecord record_of_finished_job(const JobSummary& job, const Diagnosis& diagnosis) {
  return record_of(job, diagnosis, {job, diagnosis});
}

RunRecord record_of_run(const Path& folder) {
  const Report report(Run(folder), 1);
  const JobSummary& job = report.survey.summary;
  RunRecord record = record_of(job, report.diagnosis, report.judged());
  if (report.status) add_ending(record, *report.status);
  if (!job.complete()) {
    record.row.ended = job.finalized_ranks() == job.ranks              ? "partial"
                       : report.status && report.status->job.is_live() ? "running"
                                                                       : "died";
  }
  return record;
}

}  // namespace taushim
