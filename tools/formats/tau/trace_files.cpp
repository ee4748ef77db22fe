#include "tools/formats/tau/trace_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <stdexcept>
#include <unordered_map>

#include "core/format/trace/trace.hpp"
#include "tools/formats/tau_records/event_table_reader.hpp"
#include "tools/formats/tau_records/trace_reader.hpp"

namespace taushim::trace {
namespace {

using tau::TraceRecord;

// So many records of nothing but zeros in a row are no data.
constexpr int kRecordsInHole = 8;

// Maps the event ids of one table to those of the table that all traces share.
using IdMap = std::unordered_map<std::int32_t, std::int32_t>;

struct TableOfTrace {
  Path path;
  std::shared_ptr<const IdMap> ids;
  /// True if the table was chosen by the node of the first record, and so may not fit other nodes.
  bool is_of_one_node = false;
};

class FileSource final : public RecordSource {
 public:
  FileSource(TauTraces& files, tau::RecordReader reader, TableOfTrace table, std::size_t record_size,
             std::size_t batch)
      : files_(files),
        reader_(std::move(reader)),
        table_(std::move(table)),
        record_size_(record_size),
        batch_(batch),
        size_(reader_.file_size()) {}

  [[nodiscard]] std::uint64_t records() const { return size_ / record_size_; }

  // A file that still grows is read up to the size that it had at first.
  std::span<const TraceRecord> read() override {
    if (is_finished_) return {};
    reader_.read(position_, std::min<std::uint64_t>(batch_, records() - position_), records_);
    // A crash can leave a file longer than its data. The rest reads as zeros, and may be of any length.
    const auto zeros = std::search_n(records_.begin(), records_.end(), kRecordsInHole, TraceRecord{});
    records_.erase(zeros, records_.end());
    for (TraceRecord& record : records_) examine(record);
    if (records_.empty()) finish();
    return records_;
  }

 private:
  void examine(TraceRecord& record) {
    const auto id = table_.ids->find(record.event);
    if (id == table_.ids->end() && !std::exchange(has_undefined_id_, true)) {
      note(files_.faults, fmt::format("event {} is not defined in {}", record.event, table_.path.native()));
    }
    record.event = id == table_.ids->end() ? tau::kUnknownEvent : id->second;
    // TAU's own writer lets threads come in any order.
    const bool is_same_thread = record.node == last_.node && record.thread == last_.thread;
    if (is_same_thread && record.microseconds < last_.microseconds && !std::exchange(goes_back_, true))
      note(files_.faults,
           fmt::format("time runs backwards by {} us", last_.microseconds - record.microseconds));
    if (position_ != 0 && record.node != last_.node && std::exchange(table_.is_of_one_node, false)) {
      note(files_.warnings,
           fmt::format("a second node begins, so {} may be the wrong event table; see --events",
                       table_.path.native()));
    }
    last_ = record;
    ++position_;
  }

  void finish() {
    is_finished_ = true;
    const bool has_end = last_.event == tau::kWallClockEvent && position_ > 2;
    if (position_ != records()) {
      note(files_.faults, "it has only zeros here; using the records before them");
    } else if (position_ * record_size_ != size_) {
      note(files_.warnings, "it is cut short inside a record; using the records before it");
    } else if (!has_end) {
      note(files_.warnings, "it is cut short: TAU's closing records are missing");
    }
    records_ = std::vector<TraceRecord>();
    if (has_end || !files_.adds_missing_ends) return;
    for (const std::int32_t event : {tau::kFlushCloseEvent, tau::kWallClockEvent})
      records_.push_back({event, last_.node, last_.thread, 0, last_.microseconds});
  }

  void note(std::vector<std::string>& list, std::string_view what) const {
    list.push_back(
        fmt::format("{}: at byte {}: {}", reader_.path().native(), position_ * record_size_, what));
  }

  TauTraces& files_;
  tau::RecordReader reader_;
  TableOfTrace table_;
  std::size_t record_size_;
  std::size_t batch_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  std::vector<TraceRecord> records_;
  TraceRecord last_;
  bool has_undefined_id_ = false;
  bool goes_back_ = false;
  bool is_finished_ = false;
};

// Merging renumbers EV_INIT, so a merged trace is never read with one rank's table.
TableOfTrace table_beside(const Path& trace, const TraceRecord& first) {
  const Path namesake = Path(trace).replace_extension(".edf");
  const bool is_unmerged = first.event == tau::kInitEvent;
  const Path usual =
      trace.parent_path() / (is_unmerged ? fmt::format("events.{}.edf", first.node) : "tau.edf");
  std::error_code ignored;
  if (namesake != trace && exists(namesake, ignored)) return {namesake};
  if (exists(usual, ignored)) return {usual, nullptr, is_unmerged};
  throw std::runtime_error(
      fmt::format("{}: its event table is missing: there is no {}{}; name one with --events", trace.native(),
                  usual.native(), namesake == usual ? "" : " or " + namesake.native()));
}

std::shared_ptr<const IdMap> load_table(const Path& path, TauTraces& files) {
  const tau::ParsedEventTable parsed = tau::read_event_table(path);
  if (parsed.bad_line != 0)
    files.warnings.push_back(
        fmt::format("{}:{}: not an event's definition; skipped", path.native(), parsed.bad_line));
  IdMap ids;
  for (const auto& [id, definition] : parsed.definitions) ids.emplace(id, files.table.define(definition));
  return std::make_shared<const IdMap>(std::move(ids));
}

}  // namespace

TauTraces::TauTraces(const std::vector<Path>& traces, const std::vector<Path>& tables) {
  if (tables.size() > 1 && tables.size() != traces.size())
    throw std::runtime_error("give --events once, or once for each trace");
  const std::size_t batch = buffer_share(traces.size()) / sizeof(TraceRecord);
  std::map<Path, std::shared_ptr<const IdMap>> loaded;
  for (std::size_t index = 0; index < traces.size(); ++index) {
    const Path& path = traces[index];
    tau::RecordReader reader(path, tau::RecordReader::Descriptor::per_read);
    // TAU leaves an empty file for a thread that was killed before its first flush.
    if (reader.file_size() == 0) {
      warnings.push_back(path.native() + ": the file is empty");
      continue;
    }
    const auto layout = reader.layout();
    std::vector<TraceRecord> first;
    reader.read(0, 1, first);
    if (!layout || first.empty())
      throw std::runtime_error(path.native() + ": not a TAU trace: it does not begin with an EV_INIT record");

    TableOfTrace own = tables.empty() ? table_beside(path, first[0])
                                      : TableOfTrace{tables[std::min(index, tables.size() - 1)]};
    if (!loaded.contains(own.path)) loaded[own.path] = load_table(own.path, *this);
    own.ids = loaded[own.path];
    const auto init = own.ids->find(first[0].event);
    if (init != own.ids->end() && init->second != tau::kInitEvent) {
      throw std::runtime_error(fmt::format("{}: {} is not its event table: there event {} is not EV_INIT",
                                           path.native(), own.path.native(), first[0].event));
    }
    auto source =
        std::make_unique<FileSource>(*this, std::move(reader), std::move(own), layout->record_size(), batch);
    records += source->records();
    sources.push_back(std::move(source));
    paths.push_back(path);
  }
  if (sources.empty()) throw std::runtime_error(warnings.empty() ? "no trace is given" : warnings.front());
}

std::vector<Path> traces_in(const Path& folder) {
  std::vector<Path> traces;
  for (const std::string& name : names_in(folder)) {
    if (fnmatch("tautrace.[0-9]*.[0-9]*.[0-9]*.trc", name.c_str(), 0) == 0) traces.push_back(folder / name);
  }
  std::sort(traces.begin(), traces.end(),
            [](auto& a, auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return traces;
}

}  // namespace taushim::trace
