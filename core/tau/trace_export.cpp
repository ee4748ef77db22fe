#include "core/tau/trace_export.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/data/journal_reader.hpp"
#include "core/data/run_layout.hpp"
#include "core/settings/values.hpp"
#include "core/tau/names.hpp"
#include "core/tau/trace_thread.hpp"

namespace taushim::tau {
namespace {

using journal::Detail;
using journal::Type;

struct RankExport {
  const RankData& rank;
  const Settings& settings;
  EventTable table;
  std::vector<SiteEvents> sites;
  std::map<std::uint32_t, std::int32_t> user_events;
  std::set<std::string> warnings;
};

class ThreadExport final : public EventSink {
 public:
  ThreadExport(const RankExport& shared, ThreadRecords& records) : shared_(shared), records_(records) {}

  void enter(Ticks time, std::uint32_t site) override {
    set_time(time);
    records_.enter(shared_.sites[site]);
  }

  void leave(Ticks time, std::uint32_t site) override {
    set_time(time);
    records_.leave(shared_.sites[site]);
  }

  void detail(Ticks time, std::uint32_t site, const Detail& detail) override {
    set_time(time);
    if (shared_.settings.track_message) {
      if (detail.type == Type::send) records_.send(detail.peer, detail.tag, detail.sent);
      if (detail.type == Type::receive) records_.receive(detail.peer, detail.tag, detail.received);
    }
    if (detail.type == Type::collective) records_.collective(shared_.sites[site], detail.tau_size_plus_one);
    if (detail.type == Type::polls) records_.failed_polls(detail.polls);
    if (detail.type != Type::event) return;
    if (const auto event = shared_.user_events.find(detail.event); event != shared_.user_events.end())
      records_.sample(event->second, std::bit_cast<double>(detail.value_bits));
  }

 private:
  void set_time(Ticks time) { records_.set_time(shared_.rank.time.epoch_microseconds(time)); }

  const RankExport& shared_;
  ThreadRecords& records_;
};

// Returns the records written.
std::uint64_t export_thread(RankExport& shared, std::uint32_t thread, const Path& journal, Output& out,
                            std::uint64_t room) {
  const RankData& rank = shared.rank;
  const ThreadData& data = rank.threads[thread];
  RecordWriter writer(out, RecordLayout(shared.settings.trace_layout));
  ThreadRecords records({static_cast<std::uint16_t>(rank.rank), static_cast<std::uint16_t>(thread),
                         rank.time.epoch_microseconds(data.start), room},
                        shared.table, shared.warnings,
                        [&](const TraceRecord& record) { writer.write(record); });
  if (thread == 0) records.add_metadata(rank.metadata);
  ThreadExport sink(shared, records);
  const std::string damage = replay_journal(rank, thread, journal, sink);
  records.finish(rank.time.epoch_microseconds(data.end), data.journal.truncated || !damage.empty());
  if (!damage.empty()) shared.warnings.insert(damage);
  if (records.is_full()) {
    shared.warnings.insert(
        fmt::format("the trace ends early, at TAUSHIM_TRACE_LIMIT={}; the profile is complete",
                    spell_size(shared.settings.trace_limit)));
  }
  return writer.records();
}

void define_sites(RankExport& shared, const SymbolTable& symbols) {
  shared.table.timer(kRootTimer, kRootGroup);
  shared.sites.resize(shared.rank.sites.size() + 1);
  for (const auto& [id, site] : shared.rank.sites) {
    SiteEvents& events = shared.sites[id];
    events.timer = shared.table.timer(timer_name(site), site.group);
    if (shared.settings.callsite)
      events.call_site = shared.table.timer(call_site_name(site, symbols), "TAU_CALLSITE");
    if (const auto name = collective_event_name(site.timer))
      events.collective_size = shared.table.user_event(*name);
  }
  for (const EventData& event : shared.rank.events) {
    if (event.values.context == 0)
      shared.user_events[event.values.id] = shared.table.user_event(safe_name(event.name));
  }
}

// Short journals go first, so that what they leave of an equal share passes to the long ones.
std::vector<std::uint32_t> threads_by_journal_size(const RankData& rank) {
  std::vector<std::uint32_t> order;
  for (std::uint32_t thread = 0; thread < rank.threads.size() && thread <= kLargestThread; ++thread)
    order.push_back(thread);
  const auto size = [&](std::uint32_t thread) {
    return rank.threads[thread].journal.flushed + rank.threads[thread].journal.bytes.size();
  };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return size(a) < size(b); });
  return order;
}

}  // namespace

std::set<std::string> export_trace(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
                                   const Path& run, const Path& folder) {
  if (rank.rank > kLargestNode) return {"TAU traces cannot name ranks past 65535, so those ranks write none"};
  RankExport shared{rank, settings, {}, {}, {}, {}};
  define_sites(shared, symbols);
  const std::vector<std::uint32_t> threads = threads_by_journal_size(rank);
  if (threads.size() < rank.threads.size())
    shared.warnings.insert("TAU traces cannot name threads past 65535, so those write none");

  std::uint64_t room = settings.trace_limit / RecordLayout(settings.trace_layout).record_size();
  std::size_t threads_left = threads.size();
  for (const std::uint32_t thread : threads) {
    FileOutput out(folder / fmt::format("tautrace.{}.0.{}.trc", rank.rank, thread));
    const Path journal = layout::journal_file(run, rank.rank, thread);
    room -= std::min(room, export_thread(shared, thread, journal, out, room / threads_left--));
    out.finish();
  }
  FileOutput events(folder / fmt::format("events.{}.edf", rank.rank));
  shared.table.write(events);
  events.finish();
  return std::move(shared.warnings);
}

}  // namespace taushim::tau
