#include "core/base/text.hpp"
#include "tools/cli/trace/trace.hpp"

namespace taushim::trace {
namespace {

class EventLister {
 public:
  EventLister(const Trace& trace, Output& out) : trace_(trace), out_(out) {
    for (const Site& site : trace.sites) {
      names_.push_back(printable(site.name));
      places_.push_back(site.place.caller.empty() ? "" : " from " + printable(site.place.brief()));
    }
  }

  void list(const Event& event) {
    const Location& location = trace_.locations[event.at.location];
    const Nanoseconds time = event.at.time - trace_.start;
    out_.print("{:6}.{:09} {:6} {:6} ", time / 1'000'000'000, time % 1'000'000'000, location.rank,
               location.thread);
    describe(event);
    if (event.request != 0) out_.print(" request={}", event.request);
    out_.write("\n");
  }

 private:
  static std::string or_any(std::int32_t number) { return number < 0 ? "any" : std::to_string(number); }

  void describe(const Event& event) {
    switch (event.kind) {
      case Kind::enter: return out_.print("enter {}{}", names_[event.at.site], places_[event.at.site]);
      case Kind::leave: return out_.print("leave {}", names_[event.at.site]);
      case Kind::send: return message("send to", event, event.sent);
      case Kind::receive: return message("receive from", event, event.received);
      case Kind::send_done: return out_.print("send-done message={}", event.message);
      case Kind::receive_posted:
        return out_.print("receive-posted from={} tag={} communicator={}", or_any(event.peer),
                          or_any(event.tag), event.communicator);
      case Kind::collective_begin:
        out_.print("collective communicator={} instance={} sent={} received={}", event.communicator,
                   event.instance, event.sent, event.received);
        if (event.peer >= 0) out_.print(" root={}", event.peer);
        return;
      case Kind::collective_end:
        return out_.print("collective-done communicator={} instance={}", event.communicator, event.instance);
      case Kind::transfer: return out_.print("transfer sent={} received={}", event.sent, event.received);
      case Kind::polls: return out_.print("failed-polls count={} nanoseconds={}", event.count, event.busy);
      case Kind::counter:
        return out_.print("event value={} {}", event.value, printable(trace_.counters[event.counter].name));
      case Kind::cancelled: return out_.write("cancelled");
      case Kind::completed: return out_.write("completed");
    }
  }

  void message(std::string_view what, const Event& event, std::uint64_t bytes) {
    out_.print("{}={} tag={} bytes={} communicator={} message={}", what, event.peer, event.tag, bytes,
               event.communicator, event.message);
  }

  const Trace& trace_;
  Output& out_;
  std::vector<std::string> names_;
  std::vector<std::string> places_;
};

void dump_events(Input& input, const Cut& cut, Output& out) {
  const Trace trace = input.load_events(cut);
  Excerpt excerpt(trace, cut.window, "");
  EventLister lister(trace, out);
  out.print("# start: {} ns since the epoch\n#        SECONDS   RANK THREAD EVENT\n", trace.start);
  while (const Event* const event = excerpt.next()) lister.list(*event);
  out.finish();
  say_findings(trace, excerpt.totals());
}

void dump_records(TauTraces& files, const Cut& cut, Output& out) {
  out.write("#=NO= ==TIME [us]= =NODE= =THRD= ==PARAMETER= =======================EVENT==\n");
  std::map<std::int32_t, std::string> names;
  RecordMerge merged(files.sources);
  std::uint64_t number = 0;
  std::uint64_t start = 0;
  for (tau::TraceRecord record; merged.next(record);) {
    if (++number == 1) start = record.microseconds;
    const std::uint64_t since = record.microseconds - std::min(start, record.microseconds);
    if (!cut.is_whole() && (!cut.ranks.contains(record.node) || since < cut.window.from / 1000 ||
                            since > cut.window.until / 1000))
      continue;
    const auto [name, is_new] = names.try_emplace(record.event);
    if (is_new) name->second = printable(files.table.at(record.event).name);
    out.print("{:5} {:12} {:6} {:6} {:12} \"{}\"\n", number, record.microseconds, record.node, record.thread,
              record.parameter, name->second);
  }
  out.finish();
  say_some(files.faults);
  say_some(files.warnings);
}

}  // namespace

void dump(Input& input, const Cut& cut, Output& out) {
  input.run() != nullptr ? dump_events(input, cut, out) : dump_records(*input.tau_files(), cut, out);
}

}  // namespace taushim::trace
