#include "core/format/tau/trace_export.hpp"

#include <algorithm>

#include "core/format/tau/names.hpp"
#include "core/format/tau/trace_builder.hpp"
#include "core/settings/values.hpp"

namespace taushim::tau {
namespace {

// In the order of the rank's file, so that ids do not depend on which events the trace holds.
void define_all(const trace::Process& process, EventIds& ids) {
  ids.table().timer(kRootTimer, kRootGroup);
  for (const std::uint32_t site : process.ids->sites) ids.site(site);
  for (const std::uint32_t counter : process.counters) ids.counter(counter);
}

// Short journals go first, so that their unused share of the size limit passes to the long ones.
std::vector<const trace::Location*> in_writing_order(std::span<const trace::Location> locations,
                                                     Warnings& warnings) {
  std::vector<const trace::Location*> order;
  for (const trace::Location& location : locations) {
    if (can_name(location, warnings)) order.push_back(&location);
  }
  std::stable_sort(order.begin(), order.end(),
                   [](auto* a, auto* b) { return a->journal_bytes < b->journal_bytes; });
  return order;
}

}  // namespace

const SiteEvents& EventIds::site(std::uint32_t index) {
  const auto [entry, is_new] = sites_.try_emplace(index);
  if (!is_new || index == 0) return entry->second;
  const trace::Site& site = trace_.sites[index];
  entry->second.timer = table_.timer(site.tau_name, site.group);
  if (!site.tau_call_site.empty()) entry->second.call_site = table_.timer(site.tau_call_site, "TAU_CALLSITE");
  if (const auto name = collective_event_name(site.name))
    entry->second.collective_size = table_.user_event(*name);
  return entry->second;
}

std::int32_t EventIds::counter(std::uint32_t index) {
  const auto [entry, is_new] = counters_.try_emplace(index);
  const trace::Counter& counter = trace_.counters[index];
  if (is_new) entry->second = table_.user_event(safe_name(counter.name), counter.is_monotonic);
  return entry->second;
}

ThreadExport::ThreadExport(const trace::Trace& trace, const trace::Location& location, ThreadEvents events,
                           const Metadata& metadata, Options options, EventIds& ids, Warnings& warnings,
                           ThreadRecords::Sink sink)
    : events_(std::move(events)),
      is_truncated_(location.truncated),
      has_messages_(options.has_messages),
      ids_(ids),
      warnings_(warnings),
      records_({static_cast<std::uint16_t>(location.rank), static_cast<std::uint16_t>(location.thread),
                events_.start / 1000, options.room, !trace.has_root_timer},
               ids.table(), warnings, std::move(sink)) {
  if (location.thread == 0) records_.add_metadata(metadata);
}

bool ThreadExport::write_next() {
  if (!events_.cursor) return false;
  if (events_.cursor->next(event_)) {
    write(event_);
    return true;
  }
  const std::string damage = std::exchange(events_.cursor, nullptr)->damage();
  records_.finish(events_.end / 1000, is_truncated_ || !damage.empty());
  if (!damage.empty()) warnings_.insert(damage);
  return true;
}

void ThreadExport::write(const trace::Event& event) {
  using trace::Kind;
  records_.set_time(event.at.time / 1000);
  if (!has_messages_ && (event.kind == Kind::send || event.kind == Kind::receive)) return;
  switch (event.kind) {
    case Kind::enter: return records_.enter(ids_.site(event.at.site));
    case Kind::leave: return records_.leave(ids_.site(event.at.site));
    case Kind::send: return records_.send(event.peer, event.tag, event.sent);
    case Kind::receive: return records_.receive(event.peer, event.tag, event.received);
    case Kind::collective_begin:
      return records_.collective(ids_.site(event.at.site), event.tau_size_plus_one);
    case Kind::polls: return records_.failed_polls(event.count);
    case Kind::counter: return records_.sample(ids_.counter(event.counter), event.value);
    default: return;
  }
}

bool can_name(const trace::Location& location, Warnings& warnings) {
  if (location.rank > kLargestNode)
    warnings.insert("TAU traces cannot name ranks past 65535, so those ranks write none");
  if (location.thread > kLargestThread)
    warnings.insert("TAU traces cannot name threads past 65535, so those write none");
  return location.rank <= kLargestNode && location.thread <= kLargestThread;
}

void write_rank_trace(const trace::Trace& trace, std::span<const trace::Location> locations,
                      const RankOutput& output, Warnings& warnings) {
  const std::vector<const trace::Location*> order = in_writing_order(locations, warnings);
  if (order.empty()) return;
  const int rank = order.front()->rank;
  const trace::Process& process = trace.processes.at(rank);
  const RecordLayout layout(output.layout.value_or(process.tau.layout));
  EventTable table;
  EventIds ids(trace, table);
  if (!output.events_of && process.ids) define_all(process, ids);
  std::uint64_t room = process.tau.limit / layout.record_size();
  for (std::size_t left = order.size(); const trace::Location* location : order) {
    FileOutput out(output.folder / fmt::format("tautrace.{}.0.{}.trc", rank, location->thread));
    RecordWriter writer(out, layout);
    ThreadExport thread(trace, *location,
                        output.events_of
                            ? output.events_of(*location)
                            : ThreadEvents{location->events->clone(), location->start, location->end},
                        output.metadata, {process.tau.has_messages, room / left--}, ids, warnings,
                        [&](const TraceRecord& record) { writer.write(record); });
    while (thread.write_next()) continue;
    if (thread.is_full()) {
      warnings.insert(fmt::format("the trace ends early, at TAUSHIM_TRACE_LIMIT={}; the profile is complete",
                                  spell_size(process.tau.limit)));
    }
    room -= std::min(room, writer.records());
    out.finish();
  }
  FileOutput out(output.folder / fmt::format("events.{}.edf", rank));
  table.write(out);
  out.finish();
}

Warnings export_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                      const Path& run, const Path& folder) {
  trace::TraceBuilder builder(run, 1, [](const std::string& tail) {
    return [&tail](std::uint64_t offset, char* buffer, std::size_t size) { tail.copy(buffer, size, offset); };
  });
  builder.add(rank, symbols, settings);
  const trace::Trace trace = builder.finish();
  Warnings warnings;
  write_rank_trace(trace, trace.locations, {folder, rank.metadata}, warnings);
  return warnings;
}

}  // namespace taushim::tau
