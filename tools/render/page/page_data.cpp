#include "tools/render/page/page_data.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "tools/analysis/view_history.hpp"
#include "tools/render/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/report_json.hpp"
#include "tools/render/summary_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

constexpr std::size_t kMostPageRows = 1000;

// The costliest entries of a map, each made into a row, and how many there are in all.
template <class Map, class MakeRow>
Json page_list(const Map& entries, MakeRow make_row) {
  Json rows = Json::array();
  for (const auto* entry : costliest(entries, kMostPageRows))
    rows.push_back(make_row(entry->first, entry->second));
  return {{"rows", rows}, {"total", entries.size()}};
}

Json time_row(const std::string& name, const Spread& seconds, std::uint64_t calls, int ranks) {
  return {{"name", name},
          {"seconds", seconds.sum},
          {"min", seconds.least_of(ranks)},
          {"mean", seconds.mean_of(ranks)},
          {"max", seconds.most},
          {"rank", seconds.rank_with_most},
          {"calls", calls}};
}

Json call_row(const CallSite& site, const CallTotals& totals, int ranks) {
  Json row = time_row(site.function, totals.seconds, totals.calls, ranks);
  row.update({{"caller", without_parameters(site.place.caller)},
              {"line", site.place.line == 0 ? "" : site.place.where()},
              {"source", site.place.line == 0 ? site.place.address : site.place.file},
              {"sent", totals.bytes_sent},
              {"received", totals.bytes_received},
              {"estimated", totals.time_is_estimated}});
  return row;
}

Json rank_chart(const Report& report) {
  constexpr int kMostBars = 256;
  struct Bar {
    Spread compute;
    double mpi = 0;
    double waiting = 0;
  };
  const Survey& survey = report.survey;
  const RankBins bins(survey.summary.world_size, kMostBars);
  std::vector<Bar> bars(bins.count);
  for (const RankTime& time : survey.ranks) {
    bars[bins.of(time.rank)].compute.merge(Spread::of(time.rank, time.compute()));
    bars[bins.of(time.rank)].mpi += time.mpi;
  }
  for (const Wait& wait : report.waits.waits) bars[bins.of(wait.rank)].waiting += wait.seconds;
  Json list = Json::array();
  for (const auto& [compute, mpi, waiting] : bars) {
    const int ranks = compute.ranks;
    list.push_back(ranks == 0 ? Json()
                              : Json{{"compute", compute.sum / ranks},
                                     {"mpi", mpi / ranks},
                                     {"waiting", std::min(waiting, mpi) / ranks},
                                     {"mostCompute", compute.most},
                                     {"busiest", compute.rank_with_most}});
  }
  return {{"width", bins.width}, {"bars", list}};
}

Json wait_list(const Report& report) {
  const std::vector<WaitGroup> groups = group_waits(report.waits.waits, report.survey.summary);
  Json rows = Json::array();
  for (const WaitGroup& group : std::span(groups).first(std::min(groups.size(), kMostPageRows))) {
    rows.push_back({{"kind", name_of(group.kind)},
                    {"site", report.survey.index.site(group.site).where()},
                    {"seconds", group.seconds},
                    {"ranks", name_ranks(group.ranks)},
                    {"lateRank", group.late_rank},
                    {"lateShare", group.seconds_for_late_rank / group.seconds},
                    {"cause", describe(group.cause, report.survey.index)}});
  }
  return {{"rows", rows}, {"total", groups.size()}};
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

// Frames too thin to see are left out, and with them all that they call.
Json flame_graph(const SampleProfile& samples) {
  constexpr double kLeastShare = 0.001;
  Json frames = Json::array();
  std::vector<std::size_t> positions;
  for (const SampleProfile::Node& node : samples.tree()) {
    positions.push_back(frames.size());
    if (node.seconds < kLeastShare * samples.tree()[0].seconds) continue;
    frames.push_back({{"parent", positions[node.parent]},
                      {"name", samples.name_of(node)},
                      {"seconds", node.seconds},
                      {"isMpi", node.is_mpi}});
  }
  return frames;
}

Json sample_charts(const Survey& survey) {
  const SampleProfile& samples = survey.samples;
  if (samples.empty()) return nullptr;
  const auto row = [&](const std::string& name, double seconds) {
    return Json{
        {"name", name}, {"share", seconds / samples.seconds_outside_mpi}, {"mean", seconds / samples.ranks}};
  };
  const auto& contrasts = survey.slowest_rank_samples;
  Json contrast = Json::array();
  for (const SampleContrast& each : std::span(contrasts).first(std::min(contrasts.size(), kMostPageRows))) {
    contrast.push_back({{"name", each.function}, {"slowest", each.slowest}, {"others", each.others}});
  }
  return {
      {"count", samples.samples},
      {"flame", flame_graph(samples)},
      {"functions", page_list(samples.functions(), row)},
      {"lines", page_list(samples.lines(survey.index),
                          [&](const Place& place, double seconds) { return row(place.brief(), seconds); })},
      {"slowestRank", survey.summary.compute().rank_with_most},
      {"contrast", {{"rows", contrast}, {"total", contrasts.size()}}}};
}

// The page lists a metric with what differs between ranks.
Json metric_entry(const std::string& name, const MetricTotals& totals) {
  const Spread& ranks = totals.ranks;
  Json values = Json::array();
  for (const auto& [label, value] : {std::pair<std::string, double>("min", ranks.least),
                                     {"mean", ranks.mean_of(ranks.ranks)},
                                     {fmt::format("max, on rank {}", ranks.rank_with_most), ranks.most}})
    values.push_back(Json::array({label, readable_value(totals.unit, value)}));
  return {{"key", name}, {"values", values}, {"total", values.size()}, {"alwaysDiffers", false}};
}

Json metadata_lists(const Survey& survey) {
  constexpr std::size_t kMostValues = 8;
  const MetadataView& view = survey.metadata;
  Json differing = Json::array();
  for (const auto& [name, totals] : metrics_shown_everywhere(survey.summary))
    differing.push_back(metric_entry(name, totals));
  for (const auto& [key, values] : view.differing()) {
    const auto order = in_rank_order(values);
    Json shown = Json::array();
    for (const auto* entry : std::span(order).first(std::min(order.size(), kMostValues))) {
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

Json page_data_of(const Report& report) {
  const Survey& survey = report.survey;
  const JobSummary& summary = survey.summary;
  const int ranks = summary.ranks;
  const ViewHistory views = read_view_history(report.run.folder() / "views.jsonl", summary.world_size);
  Json notes = notes_of(report);
  if (views.bad_lines != 0)
    notes.push_back(fmt::format("{} of views.jsonl could not be read", counted(views.bad_lines, "line")));
  const Path folder = report.run.folder().lexically_normal();
  const auto& starts = survey.metadata.values_of("UTC Time");
  return {{"program", summary.program},
          // A page gets passed around, so it has the run's name and not its path.
          {"run", (folder.has_filename() ? folder : folder.parent_path()).filename().native()},
          {"version", TAUSHIM_VERSION},
          {"started", starts.empty() ? "" : starts.begin()->first},
          {"worldSize", summary.world_size},
          {"hosts", survey.metadata.values_of("Hostname").size()},
          {"seconds", summary.measured().most},
          {"rankSeconds", summary.measured().sum},
          {"shareBase", summary.share_base},
          {"mpiSeconds", summary.mpi().sum},
          {"efficiency", json_of(efficiency_of(summary))},
          {"complete", summary.complete()},
          {"healthy", report.diagnosis.verdict == Verdict::healthy},
          {"notes", notes},
          {"verdict", verdict_text(report.diagnosis, summary)},
          {"findings", findings_of(report)},
          {"ranks", rank_chart(report)},
          {"waitsAreEstimates", report.waits.is_estimate},
          {"waits", wait_list(report)},
          {"calls", page_list(summary.calls,
                              [&](auto& name, auto& totals) {
                                return call_row({name, {}}, totals, ranks);
                              })},
          {"sites", summary.knows_places()
                        ? page_list(summary.sites,
                                    [&](auto& site, auto& totals) { return call_row(site, totals, ranks); })
                        : Json()},
          {"timers", page_list(summary.timers,
                               [&](auto& name, const TimerTotals& totals) {
                                 Json row = time_row(label_of_timer(name, totals), totals.exclusive,
                                                     totals.calls, ranks);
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
          {"samples", sample_charts(survey)},
          {"metadata", metadata_lists(survey)}};
}

}  // namespace taushim
