#include <TAU_tf.h>
#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/format/tau/event_table.hpp"
#include "tools/formats/tau_records/event_table_reader.hpp"
#include "tools/formats/tau_records/record_decoding.hpp"
#include "tools/formats/tau_records/trace_reader.hpp"
#include "ttf/handle.hpp"

namespace taushim::ttf {
namespace {

// Programs keep the names that they are given, even after they close the file.
const char* lasting(const std::string& name) {
  static auto* const mutex = new std::mutex;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  return names->insert(name).first->c_str();
}

template <class Callback, class... Arguments>
void call(const Ttf_CallbacksT& callbacks, Callback Ttf_CallbacksT::*member, Arguments... arguments) {
  if (callbacks.*member != nullptr) (callbacks.*member)(callbacks.UserData, arguments...);
}

class Reader final : public Handle {
 public:
  Reader(const Path& trace, const Path& table)
      : records_(trace, tau::RecordReader::Descriptor::kept), table_(absolute(table)) {
    const File readable(table, O_RDONLY);
  }

  bool subtracts_first_time = true;

  // Does all the work that can throw, so that `deliver` need not catch a callback's own exception.
  void fetch(std::size_t count) {
    constexpr std::uint64_t kLongestRecord = 32;
    // The size comes first, since the file may grow in between.
    if (!first_time_) {
      const bool has_record = records_.file_size() >= kLongestRecord;
      records_.read(0, 1, batch_);
      if (batch_.empty() && has_record) {
        throw std::runtime_error(records_.path().native() +
                                 ": not a TAU trace: it does not begin with an EV_INIT record");
      }
      if (batch_.empty()) return;
      first_time_ = batch_.front().microseconds;
    }
    records_.read(position_, count, batch_);
    if (batch_.size() < count) warn_of_partial_record();
  }

  int deliver(const Ttf_CallbacksT& callbacks) {
    if (!std::exchange(has_told_clock_, true)) call(callbacks, &Ttf_CallbacksT::DefClkPeriod, 1e-6);
    // A callback may seek, or read on.
    const std::vector<tau::TraceRecord> batch = std::exchange(batch_, {});
    position_ += batch.size();
    for (const tau::TraceRecord& record : batch) {
      if (!events_.contains(record.event) && !learn(record.event, callbacks)) return -1;
      deliver(record, events_.at(record.event), callbacks);
    }
    return static_cast<int>(batch.size());
  }

  int seek(std::int64_t position) {
    if (position < 0) return 0;
    position_ = static_cast<std::uint64_t>(position);
    return static_cast<int>(std::min<std::int64_t>(position, INT_MAX));
  }

  [[nodiscard]] std::int64_t position() const { return static_cast<std::int64_t>(position_); }

  std::int64_t length() {
    const auto layout = records_.layout();
    return layout ? static_cast<std::int64_t>(records_.file_size() / layout->record_size()) : 0;
  }

 private:
  // A live writer may be caught in mid-record, so warn only if the size is unchanged at a second look.
  void warn_of_partial_record() {
    const std::uint64_t size = records_.file_size();
    const std::uint64_t excess = size % records_.layout()->record_size();
    if (excess == 0 || std::exchange(last_partial_size_, size) != size || std::exchange(has_warned_, true))
      return;
    say(fmt::format("{}: at byte {}: it ends inside a record", records_.path().native(), size - excess));
  }

  bool learn(std::int32_t wanted, const Ttf_CallbacksT& callbacks) {
    const auto table = or_else(std::optional<tau::ParsedEventTable>(),
                               [&] { return std::optional(tau::read_event_table(table_)); });
    if (!table) return false;
    for (const auto& [id, event] : table->definitions) {
      if (events_.emplace(id, event).second) announce(static_cast<unsigned>(id), event, callbacks);
    }
    if (events_.contains(wanted)) return true;
    say(fmt::format("{}: event {} is not defined in {}", records_.path().native(), wanted, table_.native()));
    return false;
  }

  void announce(unsigned id, const tau::EventDefinition& event, const Ttf_CallbacksT& callbacks) {
    const auto [group, is_new] = groups_.try_emplace(event.group, groups_.size() + 1);
    const std::string quoted = '"' + event.name + '"';
    if (event.kind == tau::EventKind::user_event)
      call(callbacks, &Ttf_CallbacksT::DefUserEvent, id, lasting(quoted), event.tag);
    if (event.kind != tau::EventKind::timer) return;
    if (is_new) call(callbacks, &Ttf_CallbacksT::DefStateGroup, group->second, lasting(event.group));
    call(callbacks, &Ttf_CallbacksT::DefState, id, lasting(quoted), group->second);
  }

  void deliver(const tau::TraceRecord& record, const tau::EventDefinition& event,
               const Ttf_CallbacksT& callbacks) {
    const unsigned node = record.node;
    const unsigned thread = record.thread;
    const auto id = static_cast<unsigned>(record.event);
    const auto [is_closed, is_new] = threads_.try_emplace(node << 16 | thread, false);
    bool& closed = is_closed->second;
    if (is_new)
      call(callbacks, &Ttf_CallbacksT::DefThread, node, thread,
           fmt::format("process {}:{}", node, thread).c_str());

    const std::uint64_t origin = subtracts_first_time ? *first_time_ : 0;
    const double time = record.microseconds >= origin ? static_cast<double>(record.microseconds - origin)
                                                      : -static_cast<double>(origin - record.microseconds);
    const bool enters_or_leaves = record.parameter == 1 || record.parameter == -1;
    if (event.kind == tau::EventKind::timer && enters_or_leaves) {
      call(callbacks, record.parameter == 1 ? &Ttf_CallbacksT::EnterState : &Ttf_CallbacksT::LeaveState, time,
           node, thread, id);
    }
    if (event.kind == tau::EventKind::user_event)
      call(callbacks, &Ttf_CallbacksT::EventTrigger, time, node, thread, id, record.parameter);
    const auto [peer, tag, bytes, communicator] = tau::unpack_message(record.parameter);
    if (event.is_send())
      call(callbacks, &Ttf_CallbacksT::SendMessage, time, node, thread, peer, 0U, bytes, tag, communicator);
    if (event.is_receive())
      call(callbacks, &Ttf_CallbacksT::RecvMessage, time, peer, 0U, node, thread, bytes, tag, communicator);
    if (record.parameter == 0 && event.name == "FLUSH_CLOSE") closed = true;
    if (closed && !enters_or_leaves && event.name == "WALL_CLOCK")
      call(callbacks, &Ttf_CallbacksT::EndTrace, node, thread);
  }

  tau::RecordReader records_;
  Path table_;
  std::uint64_t position_ = 0;
  std::optional<std::uint64_t> first_time_;
  std::vector<tau::TraceRecord> batch_;
  std::unordered_map<std::int32_t, tau::EventDefinition> events_;
  std::map<std::string, unsigned> groups_;
  std::unordered_map<unsigned, bool> threads_;
  std::uint64_t last_partial_size_ = 0;
  bool has_told_clock_ = false;
  bool has_warned_ = false;
};

}  // namespace
}  // namespace taushim::ttf

using taushim::ttf::handle_as;
using taushim::ttf::or_else;
using taushim::ttf::Reader;

extern "C" {

Ttf_FileHandleT Ttf_OpenFileForInput(const char* trace, const char* edf) {
  using taushim::ttf::required;
  return or_else<taushim::ttf::Handle*>(nullptr, [&] { return new Reader(required(trace), required(edf)); });
}

void Ttf_SetSubtractFirstTimestamp(Ttf_FileHandleT file, int value) {
  if (auto* const reader = handle_as<Reader>(file)) reader->subtracts_first_time = value != 0;
}

void Ttf_SetNonBlocking(Ttf_FileHandleT /*file*/, int /*value*/) {}

int Ttf_AbsSeek(Ttf_FileHandleT file, int position) {
  auto* const reader = handle_as<Reader>(file);
  if (reader == nullptr) return 0;
  return or_else(0, [&] { return reader->seek(position + (position > 0 ? 0 : reader->length())); });
}

int Ttf_RelSeek(Ttf_FileHandleT file, int records) {
  auto* const reader = handle_as<Reader>(file);
  return reader == nullptr ? 0 : reader->seek(reader->position() + records);
}

int Ttf_ReadNumEvents(Ttf_FileHandleT file, Ttf_CallbacksT callbacks, int count) {
  auto* const reader = handle_as<Reader>(file);
  if (reader == nullptr) return 0;
  const bool fetched = or_else(false, [&] {
    reader->fetch(static_cast<std::size_t>(std::clamp(count, 0, 1024)));
    return true;
  });
  try {
    return fetched ? reader->deliver(callbacks) : -1;
  } catch (const std::bad_alloc&) {
    taushim::say("Ttf: out of memory");
    return -1;
  }
}

Ttf_FileHandleT Ttf_CloseFile(Ttf_FileHandleT file) {
  auto* const reader = handle_as<Reader>(file);
  if (reader == nullptr) return Ttf_CloseOutputFile(file);
  // Programs only compare the result with NULL.
  const auto address = reinterpret_cast<std::uintptr_t>(file);
  delete reader;
  return reinterpret_cast<Ttf_FileHandleT>(address);  // NOLINT(performance-no-int-to-ptr,clang-analyzer-*)
}

// TAU's library exports these without declaring them, for bindings to other languages.
[[gnu::alias("Ttf_OpenFileForInput")]] decltype(Ttf_OpenFileForInput) CTtf_OpenFileForInput;
[[gnu::alias("Ttf_AbsSeek")]] decltype(Ttf_AbsSeek) CTtf_AbsSeek;
[[gnu::alias("Ttf_RelSeek")]] decltype(Ttf_RelSeek) CTtf_RelSeek;
[[gnu::alias("Ttf_ReadNumEvents")]] decltype(Ttf_ReadNumEvents) CTtf_ReadNumEvents;
[[gnu::alias("Ttf_CloseFile")]] decltype(Ttf_CloseFile) CTtf_CloseFile;
}
