#include "tools/trace/tau_export.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/tau/names.hpp"
#include "core/tau/trace_thread.hpp"

namespace taushim::trace {
namespace {

// Defines events as they are met, so that a rank's table has only its own.
class TauDefinitions {
 public:
  TauDefinitions(const Trace& trace, tau::EventTable& table) : trace_(trace), table_(table) {}

  const tau::SiteEvents& site(std::uint32_t index) {
    const auto [entry, is_new] = sites_.try_emplace(index);
    if (!is_new || index == 0) return entry->second;
    const Site& site = trace_.sites[index];
    entry->second.timer = table_.timer(site.tau_name, site.group);
    if (!site.tau_call_site.empty())
      entry->second.call_site = table_.timer(site.tau_call_site, "TAU_CALLSITE");
    if (const auto name = tau::collective_event_name(site.name))
      entry->second.collective_size = table_.user_event(*name);
    return entry->second;
  }

  std::int32_t counter(std::uint32_t index) {
    const auto [entry, is_new] = counters_.try_emplace(index);
    const Counter& counter = trace_.counters[index];
    if (is_new) entry->second = table_.user_event(tau::safe_name(counter.name), counter.is_monotonic);
    return entry->second;
  }

  tau::EventTable& table() { return table_; }

 private:
  const Trace& trace_;
  tau::EventTable& table_;
  std::unordered_map<std::uint32_t, tau::SiteEvents> sites_;
  std::unordered_map<std::uint32_t, std::int32_t> counters_;
};

bool needs_root_timer(const Trace& trace) {
  return std::none_of(trace.sites.begin(), trace.sites.end(),
                      [](auto& site) { return site.name == tau::kRootTimer; });
}

class ThreadSource final : public RecordSource {
 public:
  ThreadSource(const Excerpt& excerpt, const Location& location, std::unique_ptr<Cursor> events,
               bool with_root, std::shared_ptr<TauDefinitions> definitions, TauWarnings& warnings)
      : events_(std::move(events)),
        definitions_(std::move(definitions)),
        end_(excerpt.clamp(location.end)),
        truncated_(location.truncated),
        records_({.node = static_cast<std::uint16_t>(location.rank),
                  .thread = static_cast<std::uint16_t>(location.thread),
                  .start_microseconds = excerpt.clamp(location.start) / 1000,
                  .with_root = with_root},
                 definitions_->table(), warnings,
                 [this](const tau::TraceRecord& record) { batch_.push_back(record); }) {
    if (location.thread == 0) records_.add_metadata(excerpt.trace().metadata_of(location.rank));
  }

  std::span<const tau::TraceRecord> read() override {
    constexpr std::size_t kBatch = 100;
    if (std::exchange(has_given_, true)) batch_.clear();
    for (Event event; events_ && batch_.size() < kBatch;) {
      if (events_->next(event)) {
        write(event);
      } else {
        records_.finish(end_ / 1000, truncated_);
        events_.reset();
      }
    }
    return batch_;
  }

 private:
  void write(const Event& event) {
    records_.set_time(event.at.time / 1000);
    switch (event.kind) {
      case Kind::enter: return records_.enter(definitions_->site(event.at.site));
      case Kind::leave: return records_.leave(definitions_->site(event.at.site));
      case Kind::send: return records_.send(event.peer, event.tag, event.sent);
      case Kind::receive: return records_.receive(event.peer, event.tag, event.received);
      case Kind::collective_begin:
        return records_.collective(definitions_->site(event.at.site), event.tau_size_plus_one);
      case Kind::polls: return records_.failed_polls(event.count);
      case Kind::counter: return records_.sample(definitions_->counter(event.counter), event.value);
      default: return;
    }
  }

  std::unique_ptr<Cursor> events_;
  std::shared_ptr<TauDefinitions> definitions_;
  Nanoseconds end_;
  bool truncated_;
  bool has_given_ = false;
  std::vector<tau::TraceRecord> batch_;
  tau::ThreadRecords records_;
};

bool tau_can_name(const Location& location, TauWarnings& warnings) {
  const bool fits = location.rank <= tau::kLargestNode && location.thread <= tau::kLargestThread;
  if (!fits) warnings.insert("TAU traces cannot name ranks or threads past 65535, so those are left out");
  return fits;
}

}  // namespace

void write_tau_traces(Excerpt& excerpt, const Path& folder, tau::RecordLayout layout, TauWarnings& warnings) {
  const Trace& trace = excerpt.trace();
  const bool with_root = needs_root_timer(trace);
  EventStore store = excerpt.by_location();
  Progress progress("writing", trace.locations.size());
  for (std::size_t index = 0; index < trace.locations.size();) {
    const int rank = trace.locations[index].rank;
    tau::EventTable table;
    const auto definitions = std::make_shared<TauDefinitions>(trace, table);
    for (; index < trace.locations.size() && trace.locations[index].rank == rank; ++index) {
      const Location& location = trace.locations[index];
      if (!tau_can_name(location, warnings)) continue;
      ThreadSource source(excerpt, location, store.open(index), with_root, definitions, warnings);
      FileOutput out(folder / fmt::format("tautrace.{}.0.{}.trc", rank, location.thread));
      tau::RecordWriter writer(out, layout);
      for (auto batch = source.read(); !batch.empty(); batch = source.read()) {
        for (const tau::TraceRecord& record : batch) {
          writer.write(record);
          progress.reach(index);
        }
      }
      out.finish();
    }
    if (rank > tau::kLargestNode) continue;
    FileOutput out(folder / fmt::format("events.{}.edf", rank));
    table.write(out);
    out.finish();
  }
}

RecordSources tau_records_of(Excerpt& excerpt, tau::EventTable& table, TauWarnings& warnings) {
  const Trace& trace = excerpt.trace();
  const bool with_root = needs_root_timer(trace);
  const auto definitions = std::make_shared<TauDefinitions>(trace, table);
  EventStore store = excerpt.by_location();
  RecordSources sources;
  for (std::size_t index = 0; index < trace.locations.size(); ++index) {
    if (!tau_can_name(trace.locations[index], warnings)) continue;
    sources.push_back(std::make_unique<ThreadSource>(excerpt, trace.locations[index], store.open(index),
                                                     with_root, definitions, warnings));
  }
  return sources;
}

}  // namespace taushim::trace
