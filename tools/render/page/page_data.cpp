// The data of a run's page, as `PageData` in types.d.ts describes it. Its size does not depend on the job's.
#include <cmath>

#include "core/base/text.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/symbols/source_lines.hpp"
#include "tools/analysis/timeline/view_history.hpp"
#include "tools/render/data/report_json.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/page/page.hpp"
#include "tools/render/page/page_lists.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/report_formats.hpp"
#include "tools/render/text/summary_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

Json time_row(const std::string& name, const Spread& seconds, std::uint64_t calls, int ranks) {
  return {{"name", name},
          {"seconds", seconds.sum},
          {"min", seconds.least_of(ranks)},
          {"mean", seconds.mean_of(ranks)},
          {"max", seconds.most},
          {"rank", seconds.rank_with_most},
          {"calls", calls}};
}

Json call_row(const CallSite& site, const CallTotals& totals, int ranks, const DatedSeconds& dated) {
  Json row = time_row(site.function, totals.seconds, totals.calls, ranks);
  row.update(dating_of(dated));
  row.update({{"caller", without_parameters(site.place.caller)},
              {"line", site.place.line != 0                      ? site.place.where()
                       : site.place.caller == site.place.address ? ""
                                                                 : site.place.address},
              {"source", site.place.line == 0 ? site.place.address : site.place.file},
              {"sent", totals.bytes_sent},
              {"received", totals.bytes_received},
              {"estimated", totals.time_is_estimated}});
  return row;
}

void add_calls_and_sites(Json& page, const Survey& survey, const TimeMap& map) {
  const JobSummary& summary = survey.summary;
  std::map<std::string, DatedSeconds> by_call;
  std::map<CallSite, DatedSeconds> by_site;
  for (const auto& [site, dated] : map.columns.sites.sites) {
    by_site[survey.index.site(site)].add(dated.seconds, 1, dated.listed);
    by_call[survey.index.site(site).function].add(dated.seconds, 1, dated.listed);
  }
  page["calls"] = page_list(summary.calls, [&](auto& name, auto& totals) {
    return call_row({name, {}}, totals, summary.ranks, by_call[name]);
  });
  page["sites"] = summary.knows_places()
                      ? page_list(summary.sites,
                                  [&](auto& site, auto& totals) {
                                    return call_row(site, totals, summary.ranks, by_site[site]);
                                  })
                      : Json();
}

Json source_near(const Json& finding, const MetadataView& metadata) {
  const auto first_value = [&](const std::string& key) {
    const auto& values = metadata.values_of(key);
    return values.empty() ? "" : values.begin()->first;
  };
  const Path file = finding.at("file").get<std::string>();
  const auto source = source_around(first_value("CWD") / file, finding.at("line"));
  if (!source) return nullptr;
  const double started = std::strtod(first_value("Starting Timestamp").c_str(), nullptr) / 1e6;
  return {{"file", file.native()},
          {"first", source->first},
          {"lines", source->lines},
          {"isNewer", started > 0 && source->changed_seconds > started}};
}

Json ending_with_source(Json ending, const MetadataView& metadata, bool with_source) {
  ending["source"] = with_source && !ending["line"].is_null() ? source_near(ending, metadata) : Json();
  return ending;
}

Json finding_list(const Report& report, const SiteRows& rows, bool with_source) {
  Json findings = findings_of(report);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    Json& finding = findings[i];
    finding.erase("ranks");
    // A finding may name an outer frame in the user's code, but the table of sites has the path's last step.
    const Finding& found = report.judged().diagnosis.findings[i];
    finding["siteRow"] =
        found.path.empty() ? rows.of(found.site) : rows.of({found.site.function, found.path.back().place});
    finding["source"] = with_source ? source_near(finding, report.survey.metadata) : Json();
  }
  return findings;
}

Json file_list(const FileTotals& files) {
  return page_list(files.by_path, [](const std::string& path, const FileData& file) {
    return Json{{"name", name_of_file(path)},
                {"seconds", file.seconds},
                {"read", file.bytes_read},
                {"written", file.bytes_written}};
  });
}

// The sections that this run has no data for, each with advice on how to record it.
Json absent_parts(const Json& page, const Report& report) {
  const bool is_taus = !std::filesystem::exists(layout::launch_file(report.run.folder()));
  const Traffic& traffic = report.survey.traffic;
  Json absent = Json::array();
  const auto add = [&](bool is_absent, std::string_view what, std::string_view how) {
    if (is_absent) absent.push_back(Json::array({what, how}));
  };
  const std::string_view rerun = is_taus
                                     ? "TAU's profiles do not have this; a job under `taushim run` does."
                                     : "The run did not record this; one under this version does by default.";
  add(page["timeline"].is_null(), "Timeline", rerun);
  add(is_taus && page["sites"].is_null(), "Sites", "TAU records them with TAU_CALLSITE=1.");
  add(is_taus && traffic.links == 0, "Messages and sizes",
      "TAU records who sends to whom with TAU_COMM_MATRIX=1.");
  add(page["callers"]["total"] == 0 && !report.survey.summary.calls.empty(), "Callers",
      is_taus ? rerun : "They need TAUSHIM_CALLERS, which is on by default, and stacks that can be unwound.");
  add(page["samples"].is_null(), "CPU time",
      "TAU_SAMPLING=1 takes samples, also where the kernel refuses the default kind.");
  add(report.trace_use.outcome != TraceUse::Outcome::used, "Single calls",
      is_taus ? rerun
              : "With TAU_TRACE=1, the page of a whole run shows the calls and messages around the longest "
                "waits, and timers and MPI_Pcontrol on the timeline.");
  return absent;
}

Json wait_list(const Report& report, const SiteRows& sites) {
  constexpr std::size_t kLongestRanges = 2000;
  const std::vector<WaitGroup> groups = group_waits(report.waits.waits, report.survey.summary);
  Json rows = Json::array();
  for (const WaitGroup& group : first_of(groups, kMostPageRows)) {
    rows.push_back({{"kind", name_of(group.kind)},
                    {"site", report.survey.index.site(group.site).where()},
                    {"siteRow", sites.of_number(group.site)},
                    {"seconds", group.seconds},
                    {"ranks", name_ranks(group.ranks)},
                    {"rankRanges", number_ranges(group.ranks).substr(0, kLongestRanges)},
                    {"lateRank", name_late_rank(group.late_rank)},
                    {"lateShare", group.seconds_for_late_rank / group.seconds},
                    {"cause", describe(group.cause, report.survey.index)}});
  }
  return {{"rows", rows}, {"total", groups.size()}};
}

Json dated_wait_list(const Report& report, const TimeMap& map, const SiteRows& rows) {
  std::map<CallSite, double> waiting;
  std::map<CallSite, std::uint32_t> numbers;
  for (const auto& entry : map.columns.sites.sites)
    numbers[report.survey.index.site(entry.first)] = entry.first;
  for (const SiteWaits& row : report.diagnosis.waits.sites) {
    if (row.waiting > 0 && numbers.contains(*row.site)) waiting[*row.site] = row.waiting;
  }
  return page_list(waiting, [&](const CallSite& site, double seconds) {
    const SiteTimes::Site& dated = map.columns.sites.sites.at(numbers.at(site));
    Json row = dating_of({dated.waiting, dated.listed});
    row.update({{"name", site.where()}, {"siteRow", rows.of(site)}, {"seconds", seconds}});
    return row;
  });
}

Json critical_list(const Report& report) {
  const std::vector<CriticalStep>& steps = report.waits.critical_path;
  const double length = critical_seconds(report);
  Json rows = Json::array();
  for (const CriticalStep& step : first_of(steps, kMostPageRows)) {
    rows.push_back({{"name", describe(step, report.survey.index)},
                    {"rank", step.rank},
                    {"seconds", step.seconds},
                    {"share", step.seconds / length}});
  }
  return {{"rows", rows}, {"total", report.survey.summary.ranks == 1 ? 0 : steps.size()}};
}

Json traffic_charts(const Traffic& traffic) {
  Json cells = Json::array();
  const auto side = static_cast<std::size_t>(traffic.bins.count);
  for (std::size_t at = 0; at < traffic.matrix.size(); ++at) {
    const Volume& volume = traffic.matrix[at];
    if (volume.messages != 0) cells.push_back({at / side, at % side, volume.messages, volume.bytes});
  }
  Json busiest = Json::array();
  for (const auto& [volume, sender, receiver] : traffic.busiest()) {
    busiest.push_back(
        {{"sender", sender}, {"receiver", receiver}, {"messages", volume.messages}, {"bytes", volume.bytes}});
  }
  return {{"width", traffic.bins.width},
          {"side", side},
          {"cells", cells},
          {"links", {{"rows", busiest}, {"total", traffic.links}}},
          {"messages", traffic.all.messages},
          {"bytes", traffic.all.bytes},
          {"messageSizes", traffic.message_sizes},
          {"otherSizes", traffic.other_sizes}};
}

Json view_charts(const ViewHistory& history) {
  Json views = Json::array();
  for (const auto& [name, intervals] : history.views) {
    Json list = Json::array();
    for (const ViewInterval& interval : intervals) {
      Json bins = Json::array();
      for (const auto& bin : interval.bins)
        bins.push_back(bin.elapsed > 0 ? Json(std::round(bin.share() * 1000) / 1000) : Json());
      list.push_back({{"end", interval.end_seconds},
                      {"min", interval.least},
                      {"mean", interval.all.share()},
                      {"max", interval.most},
                      {"bins", bins}});
    }
    views.push_back({{"name", name}, {"width", history.bins.width}, {"intervals", list}});
  }
  return views;
}

// A metric is shown among the metadata that differs between ranks.
Json metric_entry(const std::string& name, const MetricTotals& totals) {
  const Spread& ranks = totals.ranks;
  Json values = Json::array();
  for (const auto& [label, value] : {std::pair<std::string, double>("min", ranks.least),
                                     {"mean", ranks.mean_of(ranks.ranks)},
                                     {fmt::format("max, on rank {}", ranks.rank_with_most), ranks.most}})
    values.push_back(Json::array({label, readable_value(totals.unit, value)}));
  return {{"key", name}, {"values", values}, {"total", values.size()}, {"alwaysDiffers", false}};
}

Json metadata_lists(const Report& report) {
  const Survey& survey = report.survey;
  const int busiest = survey.summary.compute().rank_with_most;
  const auto rarity = [&](const MetadataView::RanksByValue::value_type& entry) {
    return std::ranges::binary_search(entry.second, busiest) ? 0 : entry.second.size();
  };
  constexpr std::size_t kMostValues = 8;
  const MetadataView& view = survey.metadata;
  Json differing = Json::array();
  for (const auto& [name, totals] : metrics_shown_everywhere(survey.summary))
    differing.push_back(metric_entry(name, totals));
  for (const auto& [key, values] : view.differing()) {
    auto order = in_rank_order(values);
    // If not all values fit, keep the busiest rank's and then the rarest, which are what a reader looks for.
    if (order.size() > kMostValues)
      std::stable_sort(order.begin(), order.end(), [&](auto* a, auto* b) { return rarity(*a) < rarity(*b); });
    Json shown = Json::array();
    for (const auto* entry : first_of(order, kMostValues)) {
      shown.push_back({name_ranks(entry->second), entry->first});
    }
    differing.push_back(
        {{"key", key}, {"values", shown}, {"total", values.size()}, {"alwaysDiffers", always_differs(key)}});
  }
  Json shared = Json::array();
  for (const auto& [key, value] : view.shared()) shared.push_back(Json::array({key, value}));
  return {{"differing", differing}, {"shared", shared}};
}

}  // namespace

void write_html_report(Output& out, Report& report, bool with_source) {
  const std::vector<TimeParts> parts = parts_by_rank(report);
  const TimeMap map = time_map_of(report, parts);
  const TraceDetail detail = trace_detail_of(report);
  const SiteRows rows(report.survey);
  const Json facts = facts_of(report);
  const Survey& survey = report.survey;
  const JobSummary& summary = survey.summary;
  const int ranks = summary.ranks;
  const ViewHistory views = read_view_history(report.run.folder() / "views.jsonl", summary.world_size);
  Json notes = notes_of(report);
  if (views.bad_lines != 0)
    notes.push_back(fmt::format("{} of views.jsonl could not be read", counted(views.bad_lines, "line")));
  const Path folder = report.run.folder().lexically_normal();
  const auto& starts = survey.metadata.values_of("UTC Time");
  Json page = {
      {"program", summary.program},
      // A page gets passed around, so it has the run's name and not its path.
      {"run", (folder.has_filename() ? folder : folder.parent_path()).filename().native()},
      {"version", TAUSHIM_VERSION},
      {"started", starts.empty() ? "" : starts.begin()->first},
      {"worldSize", summary.world_size},
      {"measuredRanks", ranks},
      {"hosts", survey.metadata.values_of("Hostname").size()},
      {"seconds", summary.measured().most},
      {"wallSeconds", facts["wall_seconds"]},
      {"rankSeconds", summary.measured().sum},
      {"shareBase", summary.share_base},
      {"mpiSeconds", summary.mpi().sum},
      {"efficiency", facts["efficiency"]},
      {"budget", facts["budget"]},
      {"complete", summary.complete()},
      {"healthy", report.diagnosis.verdict == Verdict::healthy},
      {"ending", report.status ? ending_with_source(facts["ending"], survey.metadata, with_source) : Json()},
      {"isBeforeStall", report.before_stall != nullptr},
      {"notes", notes},
      {"verdict", verdict_text(report)},
      {"unexplained", unexplained_text(report.judged().diagnosis)},
      {"findings", finding_list(report, rows, with_source)},
      {"timeline", page_timeline(map, detail)},
      {"zooms", page_zooms(detail, survey.index, rows)},
      {"ranks", page_ranks(summary, parts, rows)},
      {"callers", page_callers(survey, rows)},
      {"files", file_list(survey.files)},
      {"waitsAreEstimates", report.waits.is_estimate},
      {"waits", wait_list(report, rows)},
      {"datedWaits", dated_wait_list(report, map, rows)},
      {"waitNote", waiting_beyond_sites(report)},
      {"criticalPath", critical_list(report)},
      {"timers", page_list(summary.timers,
                           [&](auto& name, const TimerTotals& totals) {
                             Json row = time_row(label_of_timer(name, totals), totals.exclusive, totals.calls,
                                                 ranks);
                             row["inclusive"] = totals.inclusive.mean_of(ranks);
                             return row;
                           })},
      {"events", page_list(summary.events,
                           [](auto& name, const EventTotals& totals) {
                             return Json{{"name", name},
                                         {"count", totals.count},
                                         {"min", totals.least},
                                         {"mean", totals.mean()},
                                         {"max", totals.most}};
                           })},
      {"traffic", traffic_charts(survey.traffic)},
      {"views", view_charts(views)},
      {"samples", page_samples(survey, map)},
      {"metadata", metadata_lists(report)}};
  add_calls_and_sites(page, survey, map);
  page["absent"] = absent_parts(page, report);
  write_page(out, page);
}

}  // namespace taushim
