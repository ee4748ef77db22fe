#include "tools/render/data/status_json.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "tools/render/text/status_text.hpp"

namespace taushim::status {
namespace {

using Object = nlohmann::ordered_json;

template <class Enum, std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

Object text_or_null(const std::string& text) { return text.empty() ? Object() : Object(text); }

Object json_of(const Wait& wait) {
  constexpr std::array kKinds = {"send", "receive", "collective", "other"};
  const auto number_or_any = [](int number) { return number == Wait::kAny ? Object("any") : Object(number); };
  Object object = {{"kind", name_in(kKinds, wait.what)},
                   {"communicator", text_or_null(communicator_name(wait.group.key))}};
  if (wait.what == Wait::What::collective)
    object["collective"] = wait.number == 0 ? Object() : Object(wait.number);
  if (wait.is_message()) {
    object["peer"] = wait.world_peer           ? Object(*wait.world_peer)
                     : wait.peer == Wait::kAny ? Object("any")
                                               : Object();
    object["peer_in_communicator"] = number_or_any(wait.peer);
    object["tag"] = number_or_any(wait.tag);
  }
  return object;
}

Object json_of(const ThreadState& thread) {
  constexpr std::array kActivities = {"computing", "in_call", "polling", "finalizing"};
  Object waits = Object::array();
  for (const Wait& wait : thread.waits) waits.push_back(json_of(wait));
  return {{"thread", thread.thread},
          {"activity", name_in(kActivities, thread.activity)},
          {"function", text_or_null(thread.function)},
          {"caller", text_or_null(thread.place.caller)},
          {"file", text_or_null(thread.place.file)},
          {"line", thread.place.line == 0 ? Object() : Object(thread.place.line)},
          {"timer", text_or_null(thread.timer)},
          {"seconds", thread.seconds},
          {"waits", std::move(waits)},
          {"unlisted_waits", thread.unlisted_waits},
          {"file_call", !thread.file_call ? Object()
                                          : Object{{"operation", verb_of(thread.file_call->operation)},
                                                   {"path", thread.file_call->path},
                                                   {"seconds", thread.file_seconds}}}};
}

Object json_of(const RankState& rank) {
  constexpr std::array kStates = {"running", "stopped", "silent", "gone", "finished", "unknown"};
  const bool is_known = rank.presence != Presence::unknown;
  Object threads = Object::array();
  if (rank.presence != Presence::finished) {
    for (const ThreadState& thread : rank.threads) threads.push_back(json_of(thread));
  }
  return {{"rank", rank.rank},
          {"state", name_in(kStates, rank.presence)},
          {"trouble", text_or_null(trouble_text(rank))},
          {"host", text_or_null(rank.host)},
          {"pid", rank.process.pid == 0 ? Object() : Object(rank.process.pid)},
          {"age_seconds", is_known ? Object(std::max(rank.silence, 0.0)) : Object()},
          {"undelivered_messages", rank.undelivered_messages},
          {"threads", std::move(threads)}};
}

Object json_of(const Collectives::value_type& entry) {
  const auto& [id, collective] = entry;
  return {{"communicator", communicator_name(id.first)},
          {"collective", id.second},
          {"inside", collective.inside},
          {"missing", collective.missing},
          {"past", collective.past},
          {"unknown_members", collective.unknown},
          {"mismatch", collective.inside.size() > 1}};
}

Object json_of(const Cycle& cycle) {
  return {{"deadlock", !cycle.doubt},
          {"ranks", cycle.ranks},
          {"path", cycle.path},
          {"seconds", cycle.seconds},
          {"doubt", text_or_null(cycle.doubt ? doubt_text(*cycle.doubt) : "")}};
}

std::string dumped(const Object& value) {
  return value.dump(-1, ' ', true, Object::error_handler_t::replace);
}

// An item a line, so that a large job's document never has to fit in memory.
template <class Items>
void write_list(Output& out, std::string_view name, const Items& items) {
  const char* separator = "";
  out.print(",\n  \"{}\": [", name);
  for (const auto& item : items)
    out.print("{}\n    {}", std::exchange(separator, ","), dumped(json_of(item)));
  out.write(items.empty() ? "]" : "\n  ]");
}

}  // namespace

void write_json(Output& out, const Path& run, const JobState& job, const Diagnosis& diagnosis) {
  out.print(
      "{{\n  \"run\": {},\n  \"world_size\": {},\n  \"state\": \"{}\",\n  \"deadlock\": {},\n  "
      "\"waited_for\": {}",
      dumped(run.native()), job.ranks.size(), job_phase(job), diagnosis.has_deadlock(),
      dumped(diagnosis.waited_for));
  write_list(out, "cycles", diagnosis.cycles);
  write_list(out, "collectives", diagnosis.collectives);
  write_list(out, "ranks", job.ranks);
  out.write("\n}\n");
}

}  // namespace taushim::status
