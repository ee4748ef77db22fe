#include <TAU_tf_writer.h>
#include <fcntl.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "core/format/tau/event_table.hpp"
#include "core/format/tau/trace_record.hpp"
#include "ttf/handle.hpp"

namespace taushim::ttf {
namespace {

std::uint16_t node_or_thread(unsigned number) {
  if (number > tau::kLargestThread)
    throw std::invalid_argument(
        fmt::format("Ttf: a trace cannot name node or thread {}; the last is 65535", number));
  return static_cast<std::uint16_t>(number);
}

std::uint64_t whole_time(double time) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(tau::whole_value(time), 0));
}

// Names that come from the reader have their quotes.
std::string unquoted(std::string_view name) {
  const bool is_quoted = name.size() >= 2 && name.starts_with('"') && name.ends_with('"');
  return std::string(is_quoted ? name.substr(1, name.size() - 2) : name);
}

class Writer final : public Handle {
 public:
  Writer(const Path& trace, const Path& table)
      : table_(absolute(table)), file_(trace, O_WRONLY | O_CREAT | O_TRUNC) {
    events_.erase(tau::kUnknownEvent);
    flush();
  }

  void declare_thread(unsigned node, unsigned thread) {
    threads_.emplace(node_or_thread(node), node_or_thread(thread));
  }
  void define_group(unsigned group, const char* name) { groups_[group] = name; }

  void define_state(unsigned id, const char* name, unsigned group) {
    const auto known = groups_.find(group);
    define(id, {known == groups_.end() ? "" : known->second, 0, unquoted(name), tau::EventKind::timer});
  }

  void define(unsigned id, tau::EventDefinition event) {
    const auto reserved = tau::reserved_events();
    if (id > INT32_MAX || (id != 0 && reserved.contains(static_cast<std::int32_t>(id))))
      throw std::invalid_argument(fmt::format("Ttf: the number {} of \"{}\" is reserved", id, event.name));
    events_[static_cast<std::int32_t>(id)] = std::move(event);
    is_table_stale_ = true;
  }

  void write(std::uint64_t time, unsigned node, unsigned thread, unsigned event, std::int64_t parameter) {
    constexpr std::uint64_t kBuffered = 65536;
    const tau::TraceRecord record{static_cast<std::int32_t>(event), node_or_thread(node),
                                  node_or_thread(thread), parameter, time};
    if (records_.records() == 0)
      records_.write({tau::kInitEvent, record.node, record.thread, tau::kInitParameter, time});
    records_.write(record);
    last_time_ = time;
    if (records_.records() - flushed_ >= kBuffered) flush();
  }

  // The whole event table is written before the records, so a reader that follows the trace finds every id.
  void flush() {
    if (is_table_stale_) {
      FileOutput table(table_);
      tau::write_event_table(table, events_);
      table.finish();
      is_table_stale_ = false;
    }
    flushed_ = records_.records();
    file_.write(buffer_.take());
  }

  void close() {
    for (const auto& [node, thread] : threads_) {
      write(last_time_, node, thread, tau::kFlushCloseEvent, 0);
      write(last_time_, node, thread, tau::kWallClockEvent, 0);
    }
    flush();
    file_.close();
  }

 private:
  Path table_;
  File file_;
  MemoryOutput buffer_;
  tau::RecordWriter records_{buffer_, tau::RecordLayout(TraceLayout::native)};
  std::uint64_t flushed_ = 0;
  std::uint64_t last_time_ = 0;
  tau::EventDefinitions events_ = tau::reserved_events();
  bool is_table_stale_ = true;
  std::map<unsigned, std::string> groups_;
  std::set<std::pair<std::uint16_t, std::uint16_t>> threads_;
};

template <class Step>
int with_writer(Ttf_FileHandleT file, Step step) {
  return or_else(-1, [&] {
    auto* const writer = handle_as<Writer>(file);
    if (writer == nullptr) throw std::invalid_argument("Ttf: the handle is not open for output");
    step(*writer);
    return 0;
  });
}

int write_record(Ttf_FileHandleT file, std::uint64_t time, unsigned node, unsigned thread, unsigned event,
                 std::int64_t parameter) {
  return with_writer(file, [&](Writer& writer) { writer.write(time, node, thread, event, parameter); });
}

}  // namespace

extern "C" {

Ttf_FileHandleT Ttf_OpenFileForOutput(const char* trace, const char* edf) {
  return or_else<Handle*>(nullptr, [&] { return new Writer(required(trace), required(edf)); });
}

int Ttf_DefClkPeriod(Ttf_FileHandleT /*file*/, double /*period*/) { return 0; }

int Ttf_DefThread(Ttf_FileHandleT file, unsigned node, unsigned thread, const char* /*name*/) {
  return with_writer(file, [&](Writer& writer) { writer.declare_thread(node, thread); });
}

int Ttf_DefStateGroup(Ttf_FileHandleT file, const char* name, unsigned group) {
  return with_writer(file, [&](Writer& writer) { writer.define_group(group, required(name)); });
}

int Ttf_DefState(Ttf_FileHandleT file, unsigned state, const char* name, unsigned group) {
  return with_writer(file, [&](Writer& writer) { writer.define_state(state, required(name), group); });
}

int Ttf_DefUserEvent(Ttf_FileHandleT file, unsigned event, const char* name, int monotonic) {
  return with_writer(file, [&](Writer& writer) {
    writer.define(event,
                  {"TAUEVENT", monotonic != 0 ? 1 : 0, unquoted(required(name)), tau::EventKind::user_event});
  });
}

int Ttf_EnterState(Ttf_FileHandleT file, x_uint64 time, unsigned node, unsigned thread, unsigned state) {
  return write_record(file, time, node, thread, state, 1);
}

int Ttf_LeaveState(Ttf_FileHandleT file, x_uint64 time, unsigned node, unsigned thread, unsigned state) {
  return write_record(file, time, node, thread, state, -1);
}

int Ttf_SendMessage(Ttf_FileHandleT file, double time, unsigned source_node, unsigned source_thread,
                    unsigned destination_node, unsigned /*destination_thread*/, unsigned size, unsigned tag,
                    unsigned communicator) {
  return write_record(file, whole_time(time), source_node, source_thread, tau::kSendEvent,
                      tau::pack_message({destination_node, tag, size, communicator}));
}

int Ttf_RecvMessage(Ttf_FileHandleT file, double time, unsigned source_node, unsigned /*source_thread*/,
                    unsigned destination_node, unsigned destination_thread, unsigned size, unsigned tag,
                    unsigned communicator) {
  return write_record(file, whole_time(time), destination_node, destination_thread, tau::kReceiveEvent,
                      tau::pack_message({source_node, tag, size, communicator}));
}

int Ttf_EventTrigger(Ttf_FileHandleT file, double time, unsigned node, unsigned thread, unsigned event,
                     double value) {
  return write_record(file, whole_time(time), node, thread, event, tau::whole_value(value));
}

int Ttf_LongEventTrigger(Ttf_FileHandleT file, unsigned long long time, unsigned node, unsigned thread,
                         unsigned event, unsigned long long value) {
  return write_record(file, time, node, thread, event, static_cast<std::int64_t>(value));
}

int Ttf_FlushTrace(Ttf_FileHandleT file) {
  return with_writer(file, [](Writer& writer) { writer.flush(); });
}

Ttf_FileHandleT Ttf_CloseOutputFile(Ttf_FileHandleT file) {
  const std::unique_ptr<Writer> writer(handle_as<Writer>(file));
  if (!writer) return file;
  with_writer(file, [](Writer& closing) { closing.close(); });
  return nullptr;
}
}

}  // namespace taushim::ttf
