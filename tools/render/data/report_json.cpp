#include "tools/render/data/report_json.hpp"

#include "core/base/text.hpp"
#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/survey/allocation.hpp"
#include "tools/render/data/status_json.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/tables.hpp"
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

Json json_of(const Efficiency& efficiency) {
  return {{"parallel", efficiency.parallel},
          {"load_balance", efficiency.load_balance},
          {"communication", efficiency.communication},
          {"serialisation", efficiency.serialisation},
          {"transfer", efficiency.transfer},
          {"threads", json_or_null(efficiency.threads)},
          {"overall", efficiency.threads ? Json(efficiency.overall()) : Json()}};
}

// Counts and seconds are spelt as in the CSV.
struct JsonField {
  std::string& line;

  void operator()(std::monostate /*missing*/) const { line += "null"; }
  void operator()(std::uint64_t count) const { line += fmt::format_int(count).c_str(); }
  void operator()(Seconds seconds) const { seconds.append_to(line); }
  void operator()(const auto& text_or_double) const { line += json_text(text_or_double); }
};

// Each table reads the ranks again, so only one row is in memory at a time.
void write_json_table(JsonStream list, Report& report, const Table& table) {
  std::vector<std::string> keys;
  for (const std::string& column : columns_of(table, report))
    keys.push_back((keys.empty() ? "{" : ",") + json_text(column) + ":");
  std::string line;
  table.list_rows(report, [&](Row row) {
    line.clear();
    for (auto key = keys.begin(); const Cell& cell : row) std::visit(JsonField{line += *key++}, cell);
    list.add(line += '}');
  });
  list.finish();
}

}  // namespace

Json facts_of(const Report& report) {
  const Survey& survey = report.survey;
  Json facts = {
      {"run", report.run.folder().native()},       {"program", survey.summary.program},
      {"world_size", survey.summary.world_size},   {"complete", survey.summary.complete()},
      {"missing_ranks", survey.missing_ranks},     {"unfinished_ranks", survey.unfinished_ranks},
      {"dropped", survey.summary.dropped()},       {"notes", notes_of(report)},
      {"seconds", survey.summary.measured().most}, {"efficiency", json_of(report.diagnosis.efficiency)}};
  const Budget& budget = report.diagnosis.budget();
  // A part that the run did not measure is null, and its time is counted in `compute`.
  const auto if_measured = [&](const Metric& metric, double seconds) {
    return survey.summary.spread_of(metric).ranks != 0 || seconds > 0 ? Json(seconds) : Json();
  };
  facts["budget"] = {{"compute", budget.compute},
                     {"file_io", if_measured(metrics::kIoSeconds, budget.file_io)},
                     {"waiting", budget.waiting},
                     {"transfer", budget.transfer},
                     {"cpu_wait", if_measured(metrics::kCpuWaitSeconds, budget.cpu_wait)},
                     {"blocked", if_measured(metrics::kBlockedSeconds, budget.blocked)},
                     {"device_wait", if_measured(metrics::kDeviceWaitSeconds, budget.device_wait)}};
  facts["wall_seconds"] = json_or_null(survey.summary.wall_seconds());
  const Allocation given = Allocation::of(survey.metadata);
  facts["allocation"] = {{"cpus", json_or_null(given.cpus)},
                         {"memory_bytes", json_or_null(given.memory_bytes)},
                         {"gpus", json_or_null(given.gpus)},
                         {"seconds", json_or_null(given.seconds)},
                         {"account", json_or_null(given.account)}};
  for (const auto& [name, totals] : metrics_shown_everywhere(survey.summary))
    facts["metrics"][name] = totals.total();
  const double device_use = busy_share_of(device_uses_of(survey.summary));
  facts["device_use"] = std::isnan(device_use) ? Json() : Json(device_use);
  facts["ending"] = report.status          ? status::json_of(*report.status)
                    : report.run.is_ours() ? status::json_of_finished_job()
                                           : Json();
  return facts;
}

Json findings_of(const Report& report) {
  Json findings = Json::array();
  const auto [summary, diagnosis] = report.judged();
  for (const Finding& finding : diagnosis.findings) {
    const CallSite& site = finding.site;
    const FindingText words = text_of(finding, summary, diagnosis.budget());
    findings.push_back({{"kind", words.kind},
                        {"text", words.text},
                        {"evidence", words.evidence},
                        {"next_step", words.next_step},
                        {"seconds", finding.seconds},
                        {"estimated", finding.is_estimate},
                        {"ranks", finding.ranks},
                        {"late_rank", json_or_null(finding.late_rank)},
                        {"function", site.function},
                        {"caller", site.place.caller},
                        {"file", site.place.file},
                        {"line", site.place.line},
                        {"path", path_text(finding.path)},
                        {"hosts", finding.hosts},
                        {"began", json_or_null(finding.dates.began)},
                        {"gain_seconds", json_or_null(finding.gain)},
                        {"gain", words.gain},
                        {"ended", json_or_null(finding.dates.ended)},
                        {"confidence", name_of(finding.confidence)},
                        {"gain_limit_seconds", finding.gain_limit},
                        {"remedy", finding.remedy ? Json(name_of(*finding.remedy)) : Json()},
                        {"manual", words.manual()}});
  }
  return findings;
}

void write_json_report(Output& out, Report& report, const Table* only) {
  Json facts = facts_of(report);
  facts["verdict"] = verdict_text(report);
  facts["findings"] = findings_of(report);
  facts["metadata"] = metadata_of(report.survey.metadata);
  facts["unexplained_seconds"] = report.judged().diagnosis.unexplained.total();
  facts.update({{"groups", Json::array()}, {"phases", Json::array()}});
  for (const Group& group : report.diagnosis.groups.all)
    facts["groups"].push_back(
        {{"ranks", rank_numbers(report.survey.summary, group.members)}, {"name", group.name}});
  for (const Phase& phase : report.diagnosis.phases)
    facts["phases"].push_back({{"start", phase.start}, {"end", phase.end}, {"name", phase.name}});
  JsonStream object(out, "{}");
  for (const auto& fact : facts.items()) object.add_member(fact.key(), fact.value());
  for (const Table& table : only != nullptr ? std::span(only, 1) : report_tables())
    write_json_table(object.add_list(table.name), report, table);
  object.finish();
}

}  // namespace taushim
