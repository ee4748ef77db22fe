#include "core/tau/trace_export.hpp"

#include <algorithm>
#include <vector>

#include "core/data/journal_reader.hpp"
#include "core/data/run_layout.hpp"
#include "core/settings/values.hpp"
#include "core/tau/event_table.hpp"
#include "core/tau/names.hpp"
#include "core/tau/trace_record.hpp"

namespace taushim::tau {
namespace {

using journal::Detail;
using journal::Type;

constexpr std::uint64_t kRecordsPerSample = 3;
// EV_INIT, two WALL_CLOCK, FLUSH_CLOSE, the root's two, and the mark of a truncated trace.
constexpr std::uint64_t kFrameRecords = 6 + kRecordsPerSample;

// Zero where a site has no such event.
struct SiteEvents {
  std::int32_t timer = 0;
  std::int32_t call_site = 0;
  std::int32_t collective_size = 0;
};

struct RankExport {
  const RankData& rank;
  const Settings& settings;
  EventTable table;
  std::vector<SiteEvents> sites;
  std::set<std::string> warnings;
};

class ThreadExport final : public EventSink {
 public:
  ThreadExport(RankExport& shared, std::uint32_t thread, Output& out, std::uint64_t room)
      : shared_(shared),
        thread_(shared.rank.threads[thread]),
        writer_(out, RecordLayout(shared.settings.trace_layout)),
        record_{.node = static_cast<std::uint16_t>(shared.rank.rank),
                .thread = static_cast<std::uint16_t>(thread)},
        room_(room - std::min(room, kFrameRecords)),
        root_(shared.table.timer(kRootTimer, kRootGroup)) {
    if (thread == 0) reserve_metadata();
    set_time(thread_.start);
    write(kInitEvent, 3);
    write_wall_clock();
    write(root_, 1);
  }

  void enter(Ticks time, std::uint32_t site) override {
    const SiteEvents& events = shared_.sites[site];
    // The exits are reserved now, so that the limit never cuts a call in two.
    if (!reserve(events.call_site != 0 ? 4 : 2)) {
      ++skipped_calls_;
      return;
    }
    set_time(time);
    if (events.call_site != 0) write(events.call_site, 1);
    write(events.timer, 1);
  }

  void leave(Ticks time, std::uint32_t site) override {
    if (skipped_calls_ != 0) {
      --skipped_calls_;
      return;
    }
    const SiteEvents& events = shared_.sites[site];
    set_time(time);
    write(events.timer, -1);
    if (events.call_site != 0) write(events.call_site, -1);
  }

  void detail(Ticks time, std::uint32_t site, const Detail& detail) override {
    if (full_) return;
    set_time(time);
    const std::int32_t collective_size = shared_.sites[site].collective_size;
    if (detail.type == Type::send) write_message(kSendEvent, detail, detail.sent, kSentToAll);
    if (detail.type == Type::receive) write_message(kReceiveEvent, detail, detail.received, kReceivedFromAll);
    if (detail.tau_size_plus_one != 0 && collective_size != 0 && reserve(kRecordsPerSample)) {
      write_sample(collective_size, detail.tau_size_plus_one - 1);
    }
  }

  /// Returns the records written.
  std::uint64_t finish() {
    if (full_ || thread_.journal.truncated) {
      write_sample(shared_.table.user_event("Trace truncated"), 1);
      if (full_) {
        shared_.warnings.insert(
            fmt::format("the trace ends early, at TAUSHIM_TRACE_LIMIT={}; the profile is complete",
                        spell_size(shared_.settings.trace_limit)));
      }
    } else {
      set_time(thread_.end);
    }
    write(root_, -1);
    for (const std::int32_t event : metadata_events_) write_sample(event, 1);
    write(kFlushCloseEvent, 0);
    write_wall_clock();
    return writer_.records();
  }

 private:
  void reserve_metadata() {
    for (const auto& [key, value] : shared_.rank.metadata) {
      if (room_ < kRecordsPerSample) return;
      room_ -= kRecordsPerSample;
      metadata_events_.push_back(shared_.table.user_event(safe_name(fmt::format("{} | {}", key, value))));
    }
  }

  bool reserve(std::uint64_t records) {
    full_ |= records > room_;
    if (!full_) room_ -= records;
    return !full_;
  }

  void set_time(Ticks time) {
    record_.microseconds = std::max(record_.microseconds, shared_.rank.time.epoch_microseconds(time));
  }

  void write(std::int32_t event, std::int64_t parameter) {
    record_.event = event;
    record_.parameter = parameter;
    writer_.write(record_);
  }

  void write_wall_clock() {
    write(kWallClockEvent, static_cast<std::int64_t>(record_.microseconds / 1'000'000));
  }

  // TAU's tools expect a sample as a spike.
  void write_sample(std::int32_t event, std::uint64_t value) {
    for (const std::uint64_t level : {std::uint64_t{0}, value, std::uint64_t{0}})
      write(event, static_cast<std::int64_t>(level));
  }

  void write_message(std::int32_t event, const Detail& detail, std::uint64_t bytes,
                     std::string_view size_event) {
    if (!shared_.settings.track_message || detail.peer < 0) return;
    if (detail.peer > kLargestNode)
      return warn("TAU traces cannot name ranks past 65535, so messages with them are left out");
    if (!reserve(bytes > kLargestMessage ? 1 + kRecordsPerSample : 1)) return;
    if (bytes > kLargestMessage) {
      warn(
          "TAU traces cannot hold messages of 64 MiB or more: they show as 67108863 bytes, after an event "
          "with the true size");
      write_sample(shared_.table.user_event(size_event), bytes);
    }
    if (detail.tag > kLargestTag) warn("TAU traces cannot hold tags past 65535: they show as 65535");
    write(event, pack_message(detail.peer, std::clamp(detail.tag, 0, kLargestTag),
                              std::min(bytes, kLargestMessage)));
  }

  void warn(const char* warning) {
    if (warning != std::exchange(last_warning_, warning)) shared_.warnings.insert(warning);
  }

  RankExport& shared_;
  const ThreadData& thread_;
  RecordWriter writer_;
  TraceRecord record_;
  std::uint64_t room_;
  std::int32_t root_;
  std::vector<std::int32_t> metadata_events_;
  bool full_ = false;
  std::size_t skipped_calls_ = 0;
  const char* last_warning_ = nullptr;
};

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
  RankExport shared{rank, settings, {}, {}, {}};
  define_sites(shared, symbols);
  const std::vector<std::uint32_t> threads = threads_by_journal_size(rank);
  if (threads.size() < rank.threads.size())
    shared.warnings.insert("TAU traces cannot name threads past 65535, so those write none");

  std::uint64_t room = settings.trace_limit / RecordLayout(settings.trace_layout).record_size();
  std::size_t threads_left = threads.size();
  for (const std::uint32_t thread : threads) {
    FileOutput out(folder / fmt::format("tautrace.{}.0.{}.trc", rank.rank, thread));
    ThreadExport sink(shared, thread, out, room / threads_left--);
    replay_journal(rank, thread, layout::journal_file(run, rank.rank, thread), sink);
    room -= std::min(room, sink.finish());
    out.finish();
  }
  FileOutput events(folder / fmt::format("events.{}.edf", rank.rank));
  shared.table.write(events);
  events.finish();
  return std::move(shared.warnings);
}

}  // namespace taushim::tau
