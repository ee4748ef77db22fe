#include "tools/formats/tau/trace_input.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "core/base/numbering.hpp"
#include "core/base/text.hpp"
#include "core/format/tau/names.hpp"
#include "tools/analysis/trace/event_store.hpp"
#include "tools/analysis/trace/progress.hpp"
#include "tools/formats/tau_records/record_decoding.hpp"

namespace taushim::trace {
namespace {

using tau::TraceRecord;

// How the records of one event in TAU's table are converted.
struct Meaning {
  enum class Role : std::uint8_t { nothing, timer, send, receive, counter };
  Role role = Role::nothing;
  std::uint32_t index = 0;
};

struct TauThread {
  int node = 0;
  std::uint32_t thread = 0;
  std::size_t stream = 0;
  std::size_t file = 0;
  std::uint64_t records = 0;
  Nanoseconds start = 0;
  Nanoseconds now = 0;
  std::vector<std::uint32_t> open;
  std::unordered_map<std::uint32_t, std::size_t> open_count;
  /// TAU's runtime writes each value as a spike: 0, the value, 0. Its trace library does not. Only the
  /// runtime's traces have a WALL_CLOCK as their second record.
  bool has_spikes = false;
  std::vector<TraceRecord> spike;
  bool is_closed = false;
  bool has_fault = false;
};

// `MPI_Send()  `, or `solve [{solver.c} {12}]`.
Site site_named(const tau::EventDefinition& timer) {
  Site site{.name = std::string(trim(timer.name)), .group = timer.group, .tau_name = timer.name};
  site.is_mpi = site.name.starts_with("MPI_") && site.name.ends_with("()");
  if (site.is_mpi) site.name.resize(site.name.size() - 2);
  return site;
}

class TauLoader {
 public:
  TauLoader(TauTraces& files, Trace& trace) : files_(files), trace_(trace) {}

  void read_all() {
    Progress progress("reading", files_.records);
    std::uint64_t done = 0;
    for (file_ = 0; file_ < files_.sources.size(); ++file_) {
      const std::size_t earlier_faults = files_.faults.size();
      position_ = 0;
      for (auto batch = files_.sources[file_]->read(); !batch.empty();
           batch = files_.sources[file_]->read()) {
        file_has_fault_ = files_.faults.size() != earlier_faults;
        for (const TraceRecord& record : batch) {
          ++position_;
          add(thread_of(record), record);
          progress.reach(++done);
        }
      }
      if (current_ != nullptr) store_.flush(current_->stream);
    }
  }

  void finish() {
    trace_.start = UINT64_MAX;
    for (auto& [key, thread] : threads_) {
      release_spike(thread);
      if (thread.is_closed && !thread.open.empty()) {
        file_ = thread.file;
        fault(thread, fmt::format("{} is never left", name_of(thread.open.back())), false);
      }
      while (!thread.open.empty()) close_innermost(thread);
      trace_.start = std::min(trace_.start, thread.start);
      trace_.processes[thread.node].host = metadata_[thread.node]["Hostname"];
      std::erase_if(metadata_[thread.node],
                    [](auto& pair) { return pair.first == "Hostname" && pair.second.empty(); });
      trace_.locations.push_back({thread.node, thread.thread, thread.start, thread.now, !thread.is_closed,
                                  store_.open(thread.stream)});
    }
    // A record has only a communicator's number, not its members, so each is assumed to contain every node.
    for (std::size_t i = 1; i < trace_.communicators.size(); ++i)
      trace_.communicators[i] = {i, {{0, 1, last_node_ + 1}}, {}};
    sites_.append_to(trace_.sites);
    counters_.append_to(trace_.counters);
    trace_.has_root_timer = std::any_of(trace_.sites.begin(), trace_.sites.end(),
                                        [](auto& site) { return site.name == tau::kRootTimer; });
    trace_.metadata_of = [all = std::move(metadata_)](int rank) { return all.at(rank); };
    trace_.faults.insert(trace_.faults.begin(), files_.faults.begin(), files_.faults.end());
    trace_.warnings = files_.warnings;
  }

 private:
  static Nanoseconds time_of(const TraceRecord& record) {
    return std::min<std::uint64_t>(record.microseconds, INT64_MAX / 1000) * 1000;
  }

  TauThread& thread_of(const TraceRecord& record) {
    if (current_ != nullptr && current_->node == record.node && current_->thread == record.thread)
      return *current_;
    const auto [entry, is_new] = threads_.try_emplace({record.node, record.thread});
    if (is_new) {
      entry->second = {record.node, record.thread,   threads_.size() - 1, file_,
                       0,           time_of(record), time_of(record)};
      last_node_ = std::max<int>(last_node_, record.node);
    }
    return *(current_ = &entry->second);
  }

  Meaning meaning_of(std::int32_t id) {
    const auto [entry, is_new] = meanings_.try_emplace(id);
    if (!is_new || id == tau::kUnknownEvent) return entry->second;
    using Role = Meaning::Role;
    const tau::EventDefinition& event = files_.table.at(id);
    if (event.is_send() || event.is_receive())
      return entry->second = {event.is_send() ? Role::send : Role::receive};
    if (event.kind == tau::EventKind::timer)
      return entry->second = {Role::timer, 1 + sites_.id_of(site_named(event))};
    return entry->second = {event.kind == tau::EventKind::user_event ? Role::counter : Role::nothing};
  }

  void add(TauThread& thread, const TraceRecord& record) {
    if (!thread.spike.empty() && thread.spike.front().event != record.event) release_spike(thread);
    if (time_of(record) < thread.now && !file_has_fault_)
      fault(thread, fmt::format("time runs backwards by {} us", (thread.now - time_of(record)) / 1000));
    thread.now = std::max(thread.now, time_of(record));
    if (++thread.records == 2) thread.has_spikes = record.event == tau::kWallClockEvent;
    if (record.event == tau::kFlushCloseEvent) thread.is_closed = true;

    const Meaning meaning = meaning_of(record.event);
    switch (meaning.role) {
      case Meaning::Role::timer: return add_timer(thread, meaning.index, record.parameter);
      case Meaning::Role::send: return add_message(thread, Kind::send, record.parameter);
      case Meaning::Role::receive: return add_message(thread, Kind::receive, record.parameter);
      case Meaning::Role::counter: return add_level(thread, record);
      case Meaning::Role::nothing: return;
    }
  }

  void add_timer(TauThread& thread, std::uint32_t site, std::int64_t parameter) {
    if (parameter == 1) {
      thread.open.push_back(site);
      ++thread.open_count[site];
      return append(thread, {Kind::enter});
    }
    if (parameter != -1) return;
    if (thread.open_count[site] == 0)
      return fault(thread, fmt::format("{} is left but was not entered", name_of(site)));
    if (thread.open.back() != site)
      fault(thread, fmt::format("{} is left before {}, which is inside it", name_of(site),
                                name_of(thread.open.back())));
    while (thread.open.back() != site) close_innermost(thread);
    close_innermost(thread);
  }

  void close_innermost(TauThread& thread) {
    append(thread, {Kind::leave});
    --thread.open_count[thread.open.back()];
    thread.open.pop_back();
  }

  void add_message(TauThread& thread, Kind kind, std::int64_t parameter) {
    const tau::Message message = tau::unpack_message(parameter);
    Event event{.kind = kind,
                .peer = static_cast<std::int32_t>(message.peer),
                .tag = static_cast<std::int32_t>(message.tag),
                .communicator = message.communicator + 1};
    (kind == Kind::send ? event.sent : event.received) = message.bytes;
    last_node_ = std::max(last_node_, event.peer);
    if (event.communicator >= trace_.communicators.size())
      trace_.communicators.resize(event.communicator + 1);
    append(thread, event);
  }

  void add_level(TauThread& thread, const TraceRecord& record) {
    thread.spike.push_back(record);
    const bool may_be_spike =
        thread.has_spikes && thread.spike.front().parameter == 0 && files_.table.at(record.event).tag == 0;
    if (may_be_spike && thread.spike.size() < 3) return;
    if (may_be_spike && record.parameter == 0) thread.spike = {thread.spike[1]};
    release_spike(thread);
  }

  void release_spike(TauThread& thread) {
    for (const TraceRecord& record : thread.spike) {
      const tau::EventDefinition& event = files_.table.at(record.event);
      const std::size_t bar = event.name.find(" | ");
      if (thread.has_spikes && record.parameter == 1 && bar != std::string::npos) {
        metadata_[thread.node].emplace(event.name.substr(0, bar), event.name.substr(bar + 3));
      } else {
        append(thread, {.kind = Kind::counter,
                        .counter = counters_.id_of({event.name, event.tag == 1}),
                        .value = static_cast<double>(record.parameter)});
      }
    }
    thread.spike.clear();
  }

  void append(const TauThread& thread, Event event) {
    event.at = {.site = thread.open.empty() ? 0 : thread.open.back(), .time = thread.now};
    store_.append(thread.stream, event);
  }

  [[nodiscard]] std::string name_of(std::uint32_t site) const { return sites_[site - 1].name; }

  // One fault causes others, so only a thread's first is reported.
  void fault(TauThread& thread, std::string_view what, bool is_here = true) {
    if (std::exchange(thread.has_fault, true)) return;
    trace_.faults.push_back(fmt::format("{}: {}node {}, thread {}: {}", files_.paths[file_].native(),
                                        is_here ? fmt::format("at record {}: ", position_) : "", thread.node,
                                        thread.thread, what));
  }

  TauTraces& files_;
  Trace& trace_;
  EventStore store_;
  Numbering<Site> sites_;
  Numbering<Counter> counters_;
  std::unordered_map<std::int32_t, Meaning> meanings_;
  std::map<std::pair<int, std::uint32_t>, TauThread> threads_;
  std::map<int, Metadata> metadata_;
  TauThread* current_ = nullptr;
  int last_node_ = 0;
  std::size_t file_ = 0;
  std::uint64_t position_ = 0;
  bool file_has_fault_ = false;
};

}  // namespace

Trace trace_of(TauTraces& files) {
  Trace trace;
  TauLoader loader(files, trace);
  loader.read_all();
  loader.finish();
  return trace;
}

}  // namespace taushim::trace
