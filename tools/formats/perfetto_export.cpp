#include "tools/formats/perfetto_export.hpp"

#include <array>
#include <map>
#include <protozero/pbf_builder.hpp>

#include "core/base/text.hpp"

namespace taushim::trace {
namespace {

// The fields that we use of Perfetto's messages, by their numbers in perfetto_trace.proto.
namespace pb {

using Tag = protozero::pbf_tag_type;
enum class File : Tag { packet = 1 };
enum class Packet : Tag {
  timestamp = 8,
  trusted_packet_sequence_id = 10,
  track_event = 11,
  interned_data = 12,
  sequence_flags = 13,
  track_descriptor = 60,
};
enum class Track : Tag { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8 };
enum class Process : Tag { pid = 1, process_name = 6, process_labels = 8 };
enum class Thread : Tag { pid = 1, tid = 2, thread_name = 5 };
enum class Interned : Tag {
  event_categories = 1,
  event_names = 2,
  debug_annotation_names = 3,
  source_locations = 4
};
enum class Name : Tag { iid = 1, name = 2 };
enum class Source : Tag { iid = 1, file_name = 2, function_name = 3, line_number = 4 };
enum class Annotation : Tag { name_iid = 1, uint_value = 3 };
enum class TrackEvent : Tag {
  category_iids = 3,
  debug_annotations = 4,
  type = 9,
  name_iid = 10,
  track_uuid = 11,
  source_location_iid = 34,
  double_counter_value = 44,
  flow_ids = 47,
  terminating_flow_ids = 48,
};
enum Type : std::int32_t { slice_begin = 1, slice_end = 2, instant = 3, counter = 4 };
enum SequenceFlags : std::uint32_t { state_cleared = 1, needs_state = 2 };

template <class Message>
using Builder = protozero::pbf_builder<Message>;

}  // namespace pb

// Interned ids count from 1, in the order of the names below.
enum class Argument : std::uint8_t { peer = 1, tag, bytes, communicator, sent, received, polls, in_polls };
constexpr std::array<std::string_view, 8> kArgumentNames = {
    "peer", "tag", "bytes", "communicator", "bytes_sent", "bytes_received", "failed_polls", "ns_in_polls"};
enum class Mark : std::uint8_t { send = 1, receive, cancelled };
constexpr std::array<std::string_view, 3> kMarkNames = {"send", "receive", "cancelled"};

class PerfettoWriter {
 public:
  PerfettoWriter(const Trace& trace, Output& out)
      : trace_(trace), out_(out), totals_(trace.locations.size()), last_track_(trace.locations.size()) {}

  void write_definitions() {
    packet(pb::state_cleared, [&](auto& packet) {
      pb::Builder<pb::Interned> interned(packet, pb::Packet::interned_data);
      for (std::size_t i = 0; i < kArgumentNames.size(); ++i)
        intern(interned, pb::Interned::debug_annotation_names, i + 1, kArgumentNames[i]);
      for (std::size_t i = 0; i < kMarkNames.size(); ++i)
        intern(interned, pb::Interned::event_names, i + 1, kMarkNames[i]);
    });
    for (std::uint32_t site = 1; site < trace_.sites.size(); ++site) define_site(site);
    for (std::uint32_t location = 0; location < trace_.locations.size(); ++location) define_thread(location);
  }

  // A counter for each of a rank's metrics over time.
  void define_levels(const Excerpt& excerpt) {
    for (const auto& entry : process_tracks_) {
      for (const auto& level : trace_.processes.at(entry.first).levels) {
        const std::uint64_t uuid = add_counter_track(entry.second, level.first);
        for (const auto& point : level.second) {
          if (excerpt.clamp(point.first) == point.first) levels_.push_back({point.first, uuid, point.second});
        }
      }
    }
    std::ranges::stable_sort(levels_, std::greater(), &Level::time);
  }

  void write_levels_until(Nanoseconds time) {
    for (; !levels_.empty() && levels_.back().time <= time; levels_.pop_back()) {
      track_event({.at = {.time = levels_.back().time}}, pb::counter, levels_.back().track,
                  [&](EventBuilder& builder) {
                    builder.add_double(pb::TrackEvent::double_counter_value, levels_.back().value);
                  });
    }
  }

  void write(const Event& event) {
    write_levels_until(event.at.time);
    switch (event.kind) {
      case Kind::enter: return enter(event);
      case Kind::leave: return leave(event);
      case Kind::send: return mark(event, Mark::send);
      case Kind::receive: return mark(event, Mark::receive);
      case Kind::cancelled: return mark(event, Mark::cancelled);
      case Kind::counter: return count(event);
      case Kind::collective_begin:
      case Kind::transfer:
      case Kind::polls: return totals_[event.at.location].add(event);
      default: return;
    }
  }

 private:
  using EventBuilder = pb::Builder<pb::TrackEvent>;

  struct Level {
    Nanoseconds time;
    std::uint64_t track;
    double value;
  };

  template <class Fill>
  void packet(std::uint32_t flags, Fill fill) {
    bytes_.clear();
    {
      pb::Builder<pb::File> file(bytes_);
      pb::Builder<pb::Packet> packet(file, pb::File::packet);
      packet.add_uint32(pb::Packet::trusted_packet_sequence_id, 1);
      if (flags != 0) packet.add_uint32(pb::Packet::sequence_flags, flags);
      fill(packet);
    }
    out_.write(bytes_);
  }

  template <class Fill>
  void track(std::uint64_t uuid, Fill fill) {
    packet(0, [&](auto& packet) {
      pb::Builder<pb::Track> track(packet, pb::Packet::track_descriptor);
      track.add_uint64(pb::Track::uuid, uuid);
      fill(track);
    });
  }

  template <class Fill>
  void track_event(const Event& event, pb::Type type, std::uint64_t uuid, Fill fill) {
    packet(pb::needs_state, [&](auto& packet) {
      packet.add_uint64(pb::Packet::timestamp, event.at.time - trace_.start);
      EventBuilder builder(packet, pb::Packet::track_event);
      builder.add_enum(pb::TrackEvent::type, type);
      builder.add_uint64(pb::TrackEvent::track_uuid, uuid);
      fill(builder);
    });
  }

  static void intern(pb::Builder<pb::Interned>& interned, pb::Interned table, std::uint64_t id,
                     std::string_view name) {
    pb::Builder<pb::Name> entry(interned, table);
    entry.add_uint64(pb::Name::iid, id);
    entry.add_string(pb::Name::name, printable(name));
  }

  static void annotate(EventBuilder& builder, Argument name, std::uint64_t value) {
    pb::Builder<pb::Annotation> annotation(builder, pb::TrackEvent::debug_annotations);
    annotation.add_uint64(pb::Annotation::name_iid, static_cast<std::uint64_t>(name));
    annotation.add_uint64(pb::Annotation::uint_value, value);
  }

  static std::uint64_t thread_track(const Event& event) { return event.at.location + std::uint64_t{1}; }
  static std::uint64_t name_id(std::uint32_t site) { return kMarkNames.size() + site; }

  void define_site(std::uint32_t index) {
    const Site& site = trace_.sites[index];
    packet(pb::needs_state, [&](auto& packet) {
      pb::Builder<pb::Interned> interned(packet, pb::Packet::interned_data);
      intern(interned, pb::Interned::event_names, name_id(index), site.name);
      intern(interned, pb::Interned::event_categories, index, site.group);
      if (site.place.caller.empty()) return;
      pb::Builder<pb::Source> source(interned, pb::Interned::source_locations);
      source.add_uint64(pb::Source::iid, index);
      source.add_string(pb::Source::file_name,
                        printable(site.place.line != 0 ? site.place.file : site.place.address));
      source.add_string(pb::Source::function_name, printable(site.place.caller));
      source.add_uint32(pb::Source::line_number, site.place.line);
    });
  }

  // Perfetto reserves process id 0 for the kernel, and a thread's id must not be another process's id.
  void define_thread(std::uint32_t index) {
    const Location& location = trace_.locations[index];
    const std::int32_t pid = location.rank + 1;
    const auto [process, is_first] = process_tracks_.try_emplace(location.rank, last_track_ + 1);
    if (is_first) {
      track(++last_track_, [&](auto& track) {
        pb::Builder<pb::Process> described(track, pb::Track::process);
        described.add_int32(pb::Process::pid, pid);
        described.add_string(pb::Process::process_name, fmt::format("Rank {}", location.rank));
        const std::string& host = trace_.processes.at(location.rank).host;
        if (!host.empty()) described.add_string(pb::Process::process_labels, printable(host));
      });
    }
    const std::int64_t spare_id = std::int64_t{trace_.locations.back().rank} + 2 + index;
    track(index + std::uint64_t{1}, [&](auto& track) {
      pb::Builder<pb::Thread> described(track, pb::Track::thread);
      described.add_int32(pb::Thread::pid, pid);
      described.add_int64(pb::Thread::tid, location.thread == 0 ? pid : spare_id);
      described.add_string(pb::Thread::thread_name, fmt::format("Thread {}", location.thread));
    });
  }

  void enter(const Event& event) {
    track_event(event, pb::slice_begin, thread_track(event), [&](EventBuilder& builder) {
      builder.add_uint64(pb::TrackEvent::name_iid, name_id(event.at.site));
      builder.add_uint64(pb::TrackEvent::category_iids, event.at.site);
      if (!trace_.sites[event.at.site].place.caller.empty())
        builder.add_uint64(pb::TrackEvent::source_location_iid, event.at.site);
    });
  }

  // Perfetto joins the arguments of a slice's two ends.
  void leave(const Event& event) {
    const CallTotals totals = std::exchange(totals_[event.at.location], {});
    track_event(event, pb::slice_end, thread_track(event), [&](EventBuilder& builder) {
      if (totals.sent != 0) annotate(builder, Argument::sent, totals.sent);
      if (totals.received != 0) annotate(builder, Argument::received, totals.received);
      if (totals.failed_polls == 0) return;
      annotate(builder, Argument::polls, totals.failed_polls);
      annotate(builder, Argument::in_polls, totals.in_polls);
    });
  }

  // Each end of a message is an instant inside its call, since one call may have many.
  void mark(const Event& event, Mark name) {
    track_event(event, pb::instant, thread_track(event), [&](EventBuilder& builder) {
      builder.add_uint64(pb::TrackEvent::name_iid, static_cast<std::uint64_t>(name));
      if (name == Mark::cancelled) return;
      if (event.peer >= 0) annotate(builder, Argument::peer, static_cast<std::uint64_t>(event.peer));
      if (event.tag >= 0) annotate(builder, Argument::tag, static_cast<std::uint64_t>(event.tag));
      annotate(builder, Argument::bytes, event.sent + event.received);
      annotate(builder, Argument::communicator, event.communicator);
      if (name == Mark::send && event.message != 0)
        builder.add_fixed64(pb::TrackEvent::flow_ids, event.message);
      if (event.partner.is_known()) builder.add_fixed64(pb::TrackEvent::terminating_flow_ids, event.message);
    });
  }

  std::uint64_t add_counter_track(std::uint64_t parent, const std::string& name) {
    track(++last_track_, [&](auto& track) {
      track.add_uint64(pb::Track::parent_uuid, parent);
      track.add_string(pb::Track::name, printable(name));
      track.add_message(pb::Track::counter, std::string());
    });
    return last_track_;
  }

  void count(const Event& event) {
    const auto [known, is_new] =
        counter_tracks_.try_emplace({event.at.location, event.counter}, last_track_ + 1);
    if (is_new) {
      const Location& location = trace_.locations[event.at.location];
      const std::string& name = trace_.counters[event.counter].name;
      add_counter_track(process_tracks_.at(location.rank),
                        location.thread == 0 ? name : fmt::format("{} (thread {})", name, location.thread));
    }
    track_event(event, pb::counter, known->second, [&](EventBuilder& builder) {
      builder.add_double(pb::TrackEvent::double_counter_value, event.value);
    });
  }

  const Trace& trace_;
  Output& out_;
  std::string bytes_;
  std::vector<CallTotals> totals_;
  /// Threads' tracks come first, in the order of their locations.
  std::uint64_t last_track_;
  std::map<int, std::uint64_t> process_tracks_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> counter_tracks_;
  /// The counter values that have yet to be written, the latest first.
  std::vector<Level> levels_;
};

}  // namespace

void write_perfetto(Excerpt& excerpt, Output& out) {
  PerfettoWriter writer(excerpt.trace(), out);
  writer.write_definitions();
  writer.define_levels(excerpt);
  while (const Event* const event = excerpt.next()) writer.write(*event);
  writer.write_levels_until(std::numeric_limits<Nanoseconds>::max());
}

}  // namespace taushim::trace
