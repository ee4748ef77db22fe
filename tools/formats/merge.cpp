#include "core/format/tau/trace_export.hpp"
#include "tools/formats/conversions.hpp"

namespace taushim::trace {
namespace {

// One thread's records, a few at a time, so that thousands of threads can be merged in little memory.
class ThreadSource final : public RecordSource {
 public:
  ThreadSource(const Excerpt& excerpt, const Location& location, std::unique_ptr<Cursor> events,
               tau::EventIds& ids, tau::Warnings& warnings)
      : thread_(excerpt.trace(), location,
                {std::move(events), excerpt.clamp(location.start), excerpt.clamp(location.end)},
                location.thread == 0 ? excerpt.trace().metadata_of(location.rank) : Metadata(), {}, ids,
                warnings, [this](const tau::TraceRecord& record) { batch_.push_back(record); }) {}

  std::span<const tau::TraceRecord> read() override {
    constexpr std::size_t kBatch = 100;
    if (std::exchange(has_given_, true)) batch_.clear();
    while (batch_.size() < kBatch && thread_.write_next()) continue;
    return batch_;
  }

 private:
  bool has_given_ = false;
  std::vector<tau::TraceRecord> batch_;
  tau::ThreadExport thread_;
};

void write_merged(const RecordSources& sources, std::uint64_t expected, TraceLayout layout, Output& out) {
  Progress progress("merging", expected);
  RecordMerge merged(sources);
  tau::RecordWriter writer(out, tau::RecordLayout(layout));
  for (tau::TraceRecord record; merged.next(record); progress.reach(writer.records())) writer.write(record);
}

}  // namespace

void merge(Input& input, const Cut& cut, TraceLayout layout, Output& records, Output& table) {
  if (TauTraces* const files = input.tau_files(); files != nullptr && cut.is_whole()) {
    files->adds_missing_ends = true;
    write_merged(files->sources, files->records, layout, records);
    files->table.write(table);
    say_some(files->faults);
    say_some(files->warnings);
  } else {
    const Trace trace = input.load_events(cut);
    Excerpt excerpt(trace, cut.window, "ordering");
    tau::EventTable events;
    tau::EventIds ids(trace, events);
    tau::Warnings warnings;
    EventStore store = excerpt.by_location();
    RecordSources sources;
    for (std::size_t index = 0; index < trace.locations.size(); ++index) {
      if (tau::can_name(trace.locations[index], warnings))
        sources.push_back(std::make_unique<ThreadSource>(excerpt, trace.locations[index], store.open(index),
                                                         ids, warnings));
    }
    write_merged(sources, excerpt.totals().events, layout, records);
    events.write(table);
    say_findings(trace, excerpt.totals());
    say_some({warnings.begin(), warnings.end()});
  }
  table.finish();
  records.finish();
}

}  // namespace taushim::trace
