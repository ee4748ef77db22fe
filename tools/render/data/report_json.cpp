#include "tools/render/data/report_json.hpp"

#include "core/base/text.hpp"
#include "tools/render/data/json_tables.hpp"
#include "tools/render/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/text/summary_text.hpp"

namespace taushim {
namespace {

Json metadata_of(const MetadataView& view) {
  Json differing = Json::object();
  for (const auto& [key, values] : view.differing()) {
    Json& list = differing[key];
    for (const auto& [value, ranks] : values) list.push_back({{"value", value}, {"ranks", ranks}});
  }
  return {{"shared", view.shared()}, {"differing", differing}};
}

}  // namespace

Json json_of(const Efficiency& efficiency) {
  return {{"parallel", efficiency.parallel},
          {"load_balance", efficiency.load_balance},
          {"communication", efficiency.communication},
          {"serialisation", efficiency.serialisation},
          {"transfer", efficiency.transfer},
          {"threads", efficiency.threads ? Json(*efficiency.threads) : Json()},
          {"overall", efficiency.threads ? Json(efficiency.overall()) : Json()}};
}

Json facts_of(const Report& report) {
  const Survey& survey = report.survey;
  Json facts = {
      {"run", report.run.folder().native()},       {"program", survey.summary.program},
      {"world_size", survey.summary.world_size},   {"complete", survey.summary.complete()},
      {"missing_ranks", survey.missing_ranks},     {"unfinished_ranks", survey.unfinished_ranks},
      {"dropped", survey.summary.dropped()},       {"notes", notes_of(report)},
      {"seconds", survey.summary.measured().most}, {"efficiency", json_of(report.diagnosis.efficiency)}};
  const Budget& budget = report.diagnosis.budget;
  // A run that did not measure a part has it in `compute`.
  const auto if_measured = [&](const Metric& metric, double seconds) {
    return survey.summary.spread_of(metric).ranks != 0 || seconds > 0 ? Json(seconds) : Json();
  };
  facts["budget"] = {{"compute", budget.compute},
                     {"file_io", if_measured(metrics::kIoSeconds, budget.file_io)},
                     {"waiting", budget.waiting},
                     {"transfer", budget.transfer},
                     {"cpu_wait", if_measured(metrics::kCpuWaitSeconds, budget.cpu_wait)},
                     {"blocked", if_measured(metrics::kBlockedSeconds, budget.blocked)}};
  for (const auto& [name, totals] : metrics_shown_everywhere(survey.summary))
    facts["metrics"][name] = totals.total();
  return facts;
}

Json findings_of(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.diagnosis.findings) {
    const CallSite& site = finding.site;
    const FindingText words = text_of(finding, report.survey.summary, report.diagnosis.budget);
    findings.push_back({{"kind", words.kind},
                        {"text", words.text},
                        {"evidence", words.evidence},
                        {"next_step", words.next_step},
                        {"seconds", finding.seconds},
                        {"estimated", finding.is_estimate},
                        {"ranks", finding.ranks},
                        {"late_rank", finding.late_rank ? Json(*finding.late_rank) : Json()},
                        {"function", site.function},
                        {"caller", site.place.caller},
                        {"file", site.place.file},
                        {"line", site.place.line},
                        {"path", path_text(finding.path)},
                        {"hosts", finding.hosts},
                        {"began", finding.began ? Json(*finding.began) : Json()},
                        {"gain_seconds", finding.gain_seconds},
                        {"gain", words.gain}});
  }
  return findings;
}

void write_json_report(Output& out, Report& report, const Table* only) {
  Json facts = facts_of(report);
  facts["verdict"] = verdict_text(report.diagnosis, report.survey.summary);
  facts["findings"] = findings_of(report);
  facts["metadata"] = metadata_of(report.survey.metadata);
  const char* separator = "{";
  for (const auto& fact : facts.items()) {
    out.print("{}\n  \"{}\": {}", std::exchange(separator, ","), fact.key(), json_text(fact.value()));
  }
  write_json_tables(out, report, only != nullptr ? std::span(only, 1) : report_tables());
  out.write("\n}\n");
}

}  // namespace taushim
