#include "tools/trace/actions.hpp"
#include "tools/trace/tau_export.hpp"

namespace taushim::trace {
namespace {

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
    TauWarnings warnings;
    const RecordSources sources = tau_records_of(excerpt, events, warnings);
    write_merged(sources, excerpt.totals().events, layout, records);
    events.write(table);
    say_findings(trace, excerpt.totals());
    say_some({warnings.begin(), warnings.end()});
  }
  table.finish();
  records.finish();
}

}  // namespace taushim::trace
