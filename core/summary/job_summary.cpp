#include "core/summary/job_summary.hpp"

#include <algorithm>

#include "core/summary/summary_builder.hpp"

namespace taushim {
namespace {

void keep_costliest(Paths& paths, std::size_t count) {
  std::vector<Paths::iterator> order;
  for (auto path = paths.begin(); path != paths.end(); ++path) order.push_back(path);
  std::ranges::stable_sort(order, std::greater(), [](Paths::iterator path) { return path->second.seconds; });
  for (std::size_t i = count; i < order.size(); ++i) paths.erase(order[i]);
}

template <class Map>
void merge_each(Map& into, const Map& from) {
  for (const auto& [key, totals] : from) into[key].merge(totals);
}

// Within one rank, sites add up to one value; `merge` is for different ranks.
void add_ticks(Spread& seconds, const RankData& rank, Ticks ticks) {
  seconds = Spread::of(rank.rank, seconds.sum + rank.time.seconds(ticks));
}

}  // namespace

void Spread::merge(const Spread& other) {
  if (other.ranks == 0) return;
  least = ranks == 0 ? other.least : std::min(least, other.least);
  if (ranks == 0 || other.most > most || (other.most == most && other.rank_with_most < rank_with_most)) {
    most = other.most;
    rank_with_most = other.rank_with_most;
  }
  ranks += other.ranks;
  sum += other.sum;
}

void CallTotals::add(const RankData& rank, const SiteData& site) {
  calls += site.calls;
  bytes_sent += site.bytes_sent();
  bytes_received += site.bytes_received();
  add_ticks(seconds, rank, site.exclusive);
  failed_polls += site.failed_polls;
  time_is_estimated |= site.time_is_estimated;
}

void CallTotals::merge(const CallTotals& other) {
  calls += other.calls;
  bytes_sent += other.bytes_sent;
  bytes_received += other.bytes_received;
  seconds.merge(other.seconds);
  failed_polls += other.failed_polls;
  time_is_estimated |= other.time_is_estimated;
}

void TimerTotals::merge(const TimerTotals& other) {
  calls += other.calls;
  exclusive.merge(other.exclusive);
  inclusive.merge(other.inclusive);
  is_ours |= other.is_ours;
}

void EventTotals::merge(const EventTotals& other) {
  if (other.count == 0) return;
  least = count == 0 ? other.least : std::min(least, other.least);
  most = count == 0 ? other.most : std::max(most, other.most);
  count += other.count;
  sum += other.sum;
}

std::map<std::string, TimerTotals> timers_of(const RankData& rank) {
  std::map<std::string, TimerTotals> timers;
  for (const auto& [id, site] : rank.sites) {
    if (site.is_mpi || site.calls == 0) continue;
    TimerTotals& totals = timers[site.timer];
    totals.calls += site.calls;
    totals.is_ours = site.group == kGlobalViewGroup;
    add_ticks(totals.exclusive, rank, site.exclusive);
    add_ticks(totals.inclusive, rank, rank.is_inside_itself(site) ? 0 : site.inclusive);
  }
  return timers;
}

std::map<std::string, EventTotals> events_of(const RankData& rank) {
  std::map<std::string, EventTotals> events;
  for (const auto& [name, values] : rank.events) {
    // The parts of a context event repeat values that its plain record has.
    if (values.context == 0 && values.count != 0)
      events[name].merge({values.count, values.sum, values.least, values.most});
  }
  return events;
}

JobSummary JobSummary::of(const RankData& rank, const SymbolTable& symbols) {
  SummaryBuilder builder;
  builder.add(rank, symbols);
  JobSummary summary = builder.summary();
  const double least_seconds = summary.measured().sum / 2000;
  for (auto& [site, detail] : summary.details)
    keep_costliest(detail.paths, summary.sites.at(site).seconds.sum < least_seconds ? 0 : 8);
  std::erase_if(summary.functions, [&](const auto& entry) { return entry.second.inclusive < least_seconds; });
  return summary;
}

void JobSummary::merge(const JobSummary& other) {
  if (program.empty()) program = other.program;
  world_size = std::max(world_size, other.world_size);
  ranks += other.ranks;
  outgrown_files += other.outgrown_files;
  truncated_traces += other.truncated_traces;
  for (const auto& [name, totals] : other.metrics)
    metrics.try_emplace(name, MetricTotals{totals.unit, totals.combine})
        .first->second.ranks.merge(totals.ranks);
  share_base += other.share_base;
  overlapping_ranks += other.overlapping_ranks;
  inconsistent_ranks += other.inconsistent_ranks;
  notes.insert(other.notes.begin(), other.notes.end());
  merge_each(calls, other.calls);
  merge_each(sites, other.sites);
  merge_each(timers, other.timers);
  merge_each(events, other.events);
  for (const auto& [site, detail] : other.details) {
    details[site].timing.merge(detail.timing);
    details[site].listening_seconds += detail.listening_seconds;
    merge_each(details[site].paths, detail.paths);
  }
  merge_each(work, other.work);
  merge_each(functions, other.functions);
  facts.insert(facts.end(), other.facts.begin(), other.facts.end());
  texts.insert(other.texts.begin(), other.texts.end());
  if (other.series.bins[0].seconds > 0) series.merge(other.series);
  if (metadata.empty()) metadata = other.metadata;
  sample_seconds = std::max(sample_seconds, other.sample_seconds);
  if (other.files.seconds > files.seconds) files = other.files;
  instances.merge(other.instances);
  devices.insert(devices.end(), other.devices.begin(), other.devices.end());
}

std::string_view JobSummary::metadata_value(const std::string& key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

// Ranks leave MPI_Init together, so this needs no common clock.
std::optional<double> JobSummary::wall_seconds() const {
  const Spread until_run = spread_of(metrics::kUntilRunSeconds);
  return until_run.ranks == 0 ? std::nullopt
                              : std::optional(until_run.most + spread_of(metrics::kFromRunSeconds).most);
}

bool JobSummary::knows_places() const {
  return std::any_of(sites.begin(), sites.end(), [](auto& site) { return !site.first.place.caller.empty(); });
}

Spread JobSummary::spread_of(const Metric& metric) const {
  const auto found = metrics.find(metric.name);
  return found == metrics.end() ? Spread() : found->second.ranks;
}

}  // namespace taushim
