#include "tools/render/page/page_lists.hpp"

#include <cmath>

#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/text/places_text.hpp"

namespace taushim {
namespace {

// Rounds to so many significant digits, which keeps the page small.
double rounded(double value, int digits) {
  if (!(value > 1e-12)) return 0;
  const int places = digits - 1 - static_cast<int>(std::floor(std::log10(value)));
  return places <= 0 ? std::round(value) : std::round(value * std::pow(10, places)) / std::pow(10, places);
}

Json parts_list(const TimeParts& parts, int digits, double least = 0) {
  Json list = Json::array();
  for (const double seconds : {parts.compute, parts.file_io, parts.device_wait, parts.cpu_wait, parts.blocked,
                               parts.transfer, parts.waiting})
    list.push_back(seconds > least ? Json(rounded(seconds, digits)) : Json(0));
  return list;
}

Json timeline_row(const TimeMap::Row& row, const std::vector<double>& edges, int digits) {
  Json cells = Json::array();
  for (std::size_t i = 0; i < row.cells.size(); ++i)
    cells.push_back(parts_list(row.cells[i], digits, (edges[i + 1] - edges[i]) / 1e4));
  return {{"first", row.first}, {"last", row.last}, {"cells", cells}};
}

// Beyond this many ranks, the page has the busiest of each group of neighbours.
std::vector<std::size_t> ranks_to_list(const std::vector<RankFacts>& facts) {
  constexpr int kMostRanks = 16384;
  const RankBins bins(static_cast<int>(facts.size()), kMostRanks);
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (bins.of(static_cast<int>(i)) == chosen.size()) chosen.push_back(i);
    if (facts[i].outside_mpi() > facts[chosen.back()].outside_mpi()) chosen.back() = i;
  }
  return chosen;
}

// The graph leaves out time in MPI, as the tables below it do, and frames too thin to see.
Json flame_graph(const SampleProfile& samples) {
  constexpr double kLeastShare = 0.001;
  constexpr std::size_t kMostFrames = 5000;
  const std::vector<SampleProfile::Node>& tree = samples.tree();
  std::vector<double> in_mpi(tree.size()), in_callees(tree.size()), thin(tree.size()), outside(tree.size());
  for (std::size_t i = tree.size(); i-- != 0;) {
    if (tree[i].is_mpi) in_mpi[i] = tree[i].seconds;
    outside[i] = tree[i].seconds - in_mpi[i];
    if (i == 0) break;
    in_mpi[tree[i].parent] += in_mpi[i];
    in_callees[tree[i].parent] += outside[i];
  }
  double least = kLeastShare * outside[0];
  while (static_cast<std::size_t>(
             std::ranges::count_if(outside, [&](double seconds) { return seconds > least; })) > kMostFrames)
    least *= 2;
  for (std::size_t i = 1; i < tree.size(); ++i) thin[tree[i].parent] += outside[i] > least ? 0 : outside[i];
  Json frames = Json::array();
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < tree.size(); ++i) {
    positions.push_back(frames.size());
    if (i != 0 && outside[i] <= least) continue;
    frames.push_back({{"parent", positions[tree[i].parent]},
                      {"name", samples.name_of(tree[i])},
                      {"own", rounded(outside[i] - in_callees[i], 9)},
                      {"thin", rounded(thin[i], 9)}});
  }
  return frames;
}

// A step with no line is named by its function, and so is a library's below the program's own code. Only an
// MPI call's last step keeps its address, to tell sites apart.
std::vector<std::string> steps_of(const TimeLeaf& leaf) {
  std::vector<std::string> names;
  const bool is_mpi = leaf.site != nullptr;
  const std::size_t last_with_line = is_mpi || leaf.path.empty() ? leaf.path.size() : own_step(leaf.path);
  for (std::size_t i = 0; i < leaf.path.size(); ++i) {
    const Place& place = leaf.path[i].place;
    const bool is_exact = (place.line != 0 && i <= last_with_line) || (is_mpi && i + 1 == leaf.path.size());
    std::string name = is_exact ? place.brief() : place.function();
    if (is_exact || names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  // The wait for a CPU is spread over all paths, so there its colour is enough.
  std::string label = leaf.part == TimePart::cpu_wait && !names.empty() ? "" : label_of(leaf);
  if (!label.empty()) names.push_back(std::move(label));
  return names;
}

struct HotEntry {
  double seconds = 0;
  DatedSeconds dated;
};
double weight_of(const HotEntry& entry) { return entry.seconds; }

Json hot_list(const std::map<std::string, HotEntry>& entries) {
  return page_list(entries, [](const std::string& name, const HotEntry& entry) {
    Json row = dating_of(entry.dated);
    row.update({{"name", name}, {"seconds", entry.seconds}});
    return row;
  });
}

}  // namespace

SiteRows::SiteRows(const Survey& survey) : index_(survey.index) {
  if (!survey.summary.knows_places()) return;
  for (int row = 0; const auto* entry : costliest(survey.summary.sites, kMostPageRows)) {
    by_site_[entry->first] = row;
    by_key_[key_of_site(entry->first)] = row++;
  }
}

int SiteRows::of(const CallSite& site) const {
  const auto found = by_site_.find(site);
  return found == by_site_.end() ? -1 : found->second;
}

int SiteRows::of_key(std::uint32_t key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? -1 : found->second;
}

Json over_time(const ByColumn& seconds) {
  if (seconds.empty()) return nullptr;
  // Only the proportions matter, and whole numbers are short.
  const double most = std::max(1e-300, *std::ranges::max_element(seconds));
  Json list = Json::array();
  for (const double each : seconds) list.push_back(whole_number(std::round(9999 * each / most)));
  return list;
}

Json dating_of(const DatedSeconds& dated) {
  std::string listed;
  for (const double each : dated.listed) listed += each > 0 ? '1' : '0';
  return {{"overTime", over_time(dated.seconds)}, {"listed", listed}};
}

Json page_timeline(const TimeMap& map, const TraceDetail& detail) {
  if (map.columns.edges.empty()) return nullptr;
  Json rows = Json::array(), singled = Json::array(), timers = Json::array();
  for (const TimeMap::Row& row : map.rows) rows.push_back(timeline_row(row, map.columns.edges, 4));
  for (const TimeMap::Row& row : map.singled) singled.push_back(timeline_row(row, map.columns.edges, 4));
  for (const auto& [name, depth, start, end] : detail.timers)
    timers.push_back(
        {{"name", name}, {"depth", depth}, {"start", rounded(start, 6)}, {"end", rounded(end, 6)}});
  return {{"edges", map.columns.edges},
          {"measured", map.columns.measured},
          {"all", timeline_row(map.all, map.columns.edges, 6)},
          {"rows", rows},
          {"singled", singled},
          {"timerRank", detail.timer_rank},
          {"timers", timers},
          {"marks", detail.marks}};
}

Json page_zooms(const TraceDetail& detail, const SiteIndex& index, const SiteRows& rows) {
  const auto time = [](double seconds) { return std::round(seconds * 1e9) / 1e9; };
  Json zooms = Json::array();
  for (const TraceDetail::Zoom& zoom : detail.zooms) {
    Numbering<std::uint32_t> sites;
    Json calls = Json::array(), messages = Json::array(), names = Json::array();
    const std::uint32_t name = sites.id_of(zoom.longest.site);
    for (const auto& [rank, site, start, end] : zoom.calls)
      calls.push_back({rank, sites.id_of(site), time(start), time(end)});
    for (const auto& [sender, receiver, sent, received, bytes] : zoom.messages)
      messages.push_back({sender, receiver, time(sent), time(received), bytes});
    for (std::uint32_t id = 0; id < sites.size(); ++id) names.push_back(index.site(sites[id]).where());
    zooms.push_back({{"siteRow", rows.of_number(zoom.longest.site)},
                     {"rank", zoom.longest.rank},
                     {"name", name},
                     {"start", zoom.longest.start},
                     {"seconds", zoom.longest.seconds()},
                     {"from", zoom.from},
                     {"until", zoom.until},
                     {"ranks", zoom.ranks},
                     {"names", names},
                     {"calls", calls},
                     {"messages", messages},
                     {"callsLeftOut", zoom.calls_left_out}});
  }
  return zooms;
}

Json page_ranks(const JobSummary& summary, const std::vector<TimeParts>& parts, const SiteRows& rows) {
  const std::vector<std::size_t> listed = ranks_to_list(summary.facts);
  const int digits = listed.size() > 1024 ? 5 : 9;
  Numbering<std::string> hosts;
  Json page = {{"hosts", Json::array()}, {"metrics", Json::array()}};
  Json numbers, host_of, all_parts, top_sites, memory, threads, megahertz;
  for (const std::size_t i : listed) {
    const RankFacts& facts = summary.facts[i];
    numbers.push_back(facts.rank);
    host_of.push_back(hosts.id_of(summary.texts.at(facts.host)));
    all_parts.push_back(parts_list(parts[i], digits));
    Json sites = Json::array();
    for (const auto& [key, seconds] : facts.sites) {
      if (seconds > 0) sites.push_back({rows.of_key(key), rounded(seconds, digits)});
    }
    top_sites.push_back(sites);
    memory.push_back(facts.memory > 0 ? Json(whole_number(facts.memory)) : Json());
    threads.push_back(facts.threads);
    megahertz.push_back(facts.megahertz > 0 ? Json(whole_number(facts.megahertz)) : Json());
  }
  const auto add_metric = [&](std::string_view name, std::string_view unit, bool is_known,
                              const Json& values) {
    if (is_known) page["metrics"].push_back({{"name", name}, {"unit", unit}, {"values", values}});
  };
  add_metric("peak memory", "bytes", summary.spread_of(metrics::kPeakMemoryBytes).ranks != 0, memory);
  add_metric("compute threads", "count", summary.spread_of(metrics::kComputeThreads).ranks != 0, threads);
  add_metric("CPU MHz", "count", summary.facts.front().megahertz > 0, megahertz);
  for (std::uint32_t id = 0; id < hosts.size(); ++id) page["hosts"].push_back(hosts[id]);
  page.update({{"numbers", numbers}, {"hostOf", host_of}, {"parts", all_parts}, {"topSites", top_sites}});
  return page;
}

Json page_callers(const Survey& survey, const SiteRows& rows) {
  std::vector<TimeLeaf> leaves = survey.time_leaves();
  if (std::ranges::none_of(
          leaves, [](const TimeLeaf& leaf) { return leaf.path.size() > (leaf.site != nullptr ? 1 : 0); }))
    leaves.clear();
  Numbering<std::string> steps;
  std::map<std::tuple<std::vector<std::uint32_t>, TimePart, int>, PathTotals> merged;
  double seconds = 0;
  for (const TimeLeaf& leaf : leaves) {
    seconds += leaf.seconds;
    std::vector<std::uint32_t> ids;
    for (const std::string& name : steps_of(leaf)) ids.push_back(steps.id_of(name));
    merged[{std::move(ids), leaf.part, leaf.site != nullptr ? rows.of(*leaf.site) : -1}].merge(
        {leaf.seconds, leaf.totals.calls, leaf.totals.is_estimate});
  }
  Numbering<std::uint32_t> used;
  Json list = page_list(merged, [&](const auto& key, const PathTotals& totals) {
    Json ids = Json::array();
    for (const std::uint32_t id : std::get<0>(key)) ids.push_back(used.id_of(id));
    return Json{{"siteRow", std::get<2>(key)}, {"part", std::get<1>(key)}, {"steps", ids},
                {"seconds", totals.seconds},   {"calls", totals.calls},    {"estimated", totals.is_estimate}};
  });
  Json names = Json::array();
  for (std::uint32_t id = 0; id < used.size(); ++id) names.push_back(steps[used[id]]);
  return {
      {"names", names}, {"paths", std::move(list["rows"])}, {"total", merged.size()}, {"seconds", seconds}};
}

Json page_samples(const Survey& survey, const TimeMap& map) {
  const SampleProfile& samples = survey.samples;
  if (samples.seconds_outside_mpi == 0) return nullptr;
  std::map<std::string, HotEntry> functions, lines;
  for (const auto& [name, seconds] : samples.functions()) functions[name].seconds = seconds;
  for (const auto& [place, seconds] : samples.lines(survey.index)) lines[place.brief()].seconds += seconds;
  for (const auto& [name, dated] : map.columns.functions) functions[name].dated = dated;
  for (const auto& [id, dated] : map.columns.places) {
    if (const Place& place = survey.index.place(id); place.line != 0)
      lines[place.brief()].dated.add(dated.seconds, 1, dated.listed);
  }
  const auto& contrasts = survey.slowest_rank_samples;
  Json contrast = Json::array();
  for (const SampleContrast& each : first_of(contrasts, kMostPageRows))
    contrast.push_back({{"name", each.function}, {"slowest", each.slowest}, {"others", each.others}});
  return {{"count", samples.samples},
          {"ranks", samples.ranks},
          {"seconds", samples.seconds_outside_mpi},
          {"overTime", over_time(map.columns.sampled)},
          {"unsampled", unsampled_text(survey)},
          {"flame", flame_graph(samples)},
          {"functions", hot_list(functions)},
          {"lines", hot_list(lines)},
          {"slowestRank", survey.summary.compute().rank_with_most},
          {"contrast", {{"rows", contrast}, {"total", contrasts.size()}}}};
}

}  // namespace taushim
