#include "core/format/tau/trace_builder.hpp"

#include <algorithm>

#include "core/format/folder/run_layout.hpp"
#include "core/format/tau/names.hpp"

namespace taushim::trace {
namespace {

bool has_gaps(const RankData& rank) {
  const bool lost_a_thread =
      rank.threads.size() > 1 && std::any_of(rank.threads.begin(), rank.threads.end(),
                                             [](auto& each) { return each.journal.truncated; });
  return rank.paused != 0 || lost_a_thread || rank.dropped != 0 || rank.outgrew_file;
}

}  // namespace

void TraceBuilder::add(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                       std::map<std::uint32_t, std::uint32_t> communicators) {
  const auto ids = std::make_shared<RankIds>(
      RankIds{.time = rank.time, .world_size = rank.world_size, .communicators = std::move(communicators)});
  const auto instant = [&](Ticks ticks) { return ticks == 0 ? 0 : rank.time.epoch_ns(ticks); };
  const auto host = rank.metadata.find("Hostname");
  const Ticks end = rank.finalize_begin != 0 ? rank.finalize_begin : rank.last_known;
  Process& process = trace_.processes[rank.rank] = {
      .host = host == rank.metadata.end() ? "" : host->second,
      .init_end = instant(rank.init_end),
      .finalize_begin = instant(rank.finalize_begin),
      .starting_and_ending =
          instant(end) - instant(std::min(end, rank.init_end + rank.paused + rank.measured)),
      .has_gaps = has_gaps(rank),
      .ids = ids,
      .tau = {settings.track_message, settings.trace_layout, settings.trace_limit}};
  for (const IntervalData& interval : rank.intervals) {
    for (const auto& [name, metric] : interval.metrics) {
      if (name == metrics::kDeviceWaitSeconds.name &&
          value_of(rank.recorded_metrics, metrics::kDeviceWaitSeconds) == 0)
        continue;
      const bool is_time = metric.unit == Unit::seconds && name.ends_with("_seconds");
      process.levels[is_time ? name.substr(0, name.rfind('_')) + "_share" : name].emplace_back(
          instant(interval.start),
          is_time ? metric.value / rank.time.seconds(interval.end - interval.start) : metric.value);
    }
  }
  for (const auto& [id, site] : rank.sites) {
    ids->sites.push_back(
        1 + sites_.id_of({site.timer, site.group, site.is_mpi, place_of(site, symbols), tau::timer_name(site),
                          settings.callsite ? tau::call_site_name(site, symbols) : ""}));
  }
  for (const EventData& event : rank.events) {
    if (event.values.context == 0)
      process.counters.push_back(ids->counters[event.values.id] = counters_.id_of({event.name}));
  }
  for (std::uint32_t thread = 0; thread < rank.threads.size(); ++thread) {
    const ThreadData& data = rank.threads[thread];
    trace_.locations.push_back(
        {rank.rank, thread, rank.time.epoch_ns(data.start), rank.time.epoch_ns(data.end),
         data.journal.truncated,
         std::make_unique<JournalReader>(rank, thread, ids, layout::journal_file(run_, rank.rank, thread),
                                         keep_tail_(data.journal.bytes),
                                         buffer_share(ranks_ * rank.threads.size())),
         data.journal.flushed + data.journal.bytes.size()});
  }
}

Trace TraceBuilder::finish() {
  sites_.append_to(trace_.sites);
  counters_.append_to(trace_.counters);
  trace_.start = trace_.locations.empty() ? 0 : UINT64_MAX;
  for (const Location& location : trace_.locations) trace_.start = std::min(trace_.start, location.start);
  return std::move(trace_);
}

}  // namespace taushim::trace
