#include "tools/render/data/status_json.hpp"

#include <array>

#include "tools/render/text/ending_text.hpp"
#include "tools/render/text/hang_text.hpp"
#include "tools/render/text/status_text.hpp"

namespace taushim::status {
namespace {

template <class Enum, std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const Wait& wait) {
  constexpr std::array kKinds = {"send", "receive", "collective", "other"};
  const auto number_or_any = [](int number) { return number == Wait::kAny ? Json("any") : Json(number); };
  Json object = {{"kind", name_in(kKinds, wait.what)},
                 {"communicator", text_or_null(communicator_name(wait.group.key))}};
  if (wait.what == Wait::What::collective)
    object["collective"] = wait.number == 0 ? Json() : Json(wait.number);
  if (wait.is_message()) {
    object["peer"] = wait.world_peer           ? Json(*wait.world_peer)
                     : wait.peer == Wait::kAny ? Json("any")
                                               : Json();
    object["peer_in_communicator"] = number_or_any(wait.peer);
    object["tag"] = number_or_any(wait.tag);
  }
  return object;
}

Json json_of(const StackState& stack) {
  const CallPath& path = *stack.steady;
  const Place place = path.empty() ? Place() : path[step_to_name(path)].place;
  return {{"state", stack.is(format::Stack::in_openmp) ? "in_openmp"
                    : stack.is(format::Stack::asleep)  ? "asleep"
                                                       : "running"},
          {"system_call", text_or_null(stack.system_call)},
          {"threads", stack.threads},
          {"function", text_or_null(path.empty() ? "" : place.function())},
          {"file", text_or_null(place.file)},
          {"line", place.line == 0 ? Json() : Json(place.line)},
          {"path", path_text(path)}};
}

Json json_of(const Ending& ending, const EndingText& words) {
  return {{"kind", name_of(ending.kind)},
          {"rank", json_or_null(ending.rank)},
          {"signal", json_or_null(ending.signal)},
          {"function", text_or_null(ending.place.caller.empty() ? "" : ending.place.function())},
          {"file", text_or_null(ending.place.file)},
          {"line", ending.place.line == 0 ? Json() : Json(ending.place.line)},
          {"call", text_or_null(ending.call)},
          {"code", json_or_null(ending.code)},
          {"rank_is_inferred", ending.is_rank_inferred},
          {"place_is_exact", ending.is_place_exact},
          {"stalled_seconds", ending.stalled_seconds},
          {"text", words.text},
          {"details", words.details},
          {"next_step", text_or_null(words.next_step)}};
}

Json json_of(const ThreadState& thread) {
  constexpr std::array kActivities = {"computing", "in_call", "polling", "finalizing"};
  Json waits = Json::array();
  for (const Wait& wait : thread.waits) waits.push_back(json_of(wait));
  return {{"thread", thread.thread},
          {"activity", name_in(kActivities, thread.activity)},
          {"function", text_or_null(thread.function)},
          {"caller", text_or_null(thread.place.caller)},
          {"file", text_or_null(thread.place.file)},
          {"line", thread.place.line == 0 ? Json() : Json(thread.place.line)},
          {"timer", text_or_null(thread.timer)},
          {"seconds", thread.seconds},
          {"waits", std::move(waits)},
          {"unlisted_waits", thread.unlisted_waits},
          {"file_call", !thread.file_call ? Json()
                                          : Json{{"operation", verb_of(thread.file_call->operation)},
                                                 {"path", thread.file_call->path},
                                                 {"seconds", thread.file_seconds}}},
          {"stack", thread.stack ? json_of(*thread.stack) : Json()}};
}

Json json_of(const RankState& rank) {
  constexpr std::array kStates = {"running", "stopped", "silent", "gone", "finished", "unknown"};
  const bool is_known = rank.presence != Presence::unknown;
  Json threads = Json::array();
  if (rank.presence != Presence::finished) {
    for (const ThreadState& thread : rank.threads) threads.push_back(json_of(thread));
  }
  Json others = Json::array();
  for (const StackState& stack : rank.other_threads) others.push_back(json_of(stack));
  return {{"rank", rank.rank},
          {"state", name_in(kStates, rank.presence)},
          {"trouble", text_or_null(trouble_text(rank))},
          {"host", text_or_null(rank.host)},
          {"pid", rank.process.pid == 0 ? Json() : Json(rank.process.pid)},
          {"age_seconds", is_known ? Json(std::max(rank.silence, 0.0)) : Json()},
          {"undelivered_messages", rank.undelivered_messages},
          {"threads", std::move(threads)},
          {"other_threads", std::move(others)}};
}

Json json_of(const Collectives::value_type& entry) {
  const auto& [id, collective] = entry;
  return {{"communicator", communicator_name(id.first)},
          {"collective", id.second},
          {"inside", collective.inside},
          {"missing", collective.missing},
          {"past", collective.past},
          {"unknown_members", collective.unknown},
          {"mismatch", collective.mismatch() != Mismatch::none},
          {"differs_in",
           text_or_null(name_in(std::array{"", "function", "root", "size"}, collective.mismatch()))}};
}

Json json_of(const Cycle& cycle) {
  return {{"deadlock", !cycle.doubt},
          {"ranks", cycle.ranks},
          {"path", cycle.path},
          {"seconds", cycle.seconds},
          {"doubt", text_or_null(cycle.doubt ? doubt_text(*cycle.doubt) : "")}};
}

}  // namespace

Json json_of(const JobStatus& status) { return json_of(status.ending, text_of(status)); }

Json json_of_finished_job() {
  return json_of(Ending{.kind = Ending::Kind::finished}, {.text = kFinishedText});
}

void write_json(Output& out, const Path& run, const JobStatus& status) {
  const JobState& job = status.job;
  const Diagnosis& diagnosis = status.diagnosis;
  JsonStream object(out, "{}");
  object.add_member("run", run.native());
  object.add_member("world_size", job.ranks.size());
  object.add_member("state", job_phase(job));
  object.add_member("deadlock", diagnosis.has_deadlock());
  object.add_member("waited_for", diagnosis.waited_for);
  const auto add_list = [&](std::string_view key, const auto& items) {
    JsonStream list = object.add_list(key);
    for (const auto& item : items) list.add(json_text(json_of(item)));
    list.finish();
  };
  add_list("cycles", diagnosis.cycles);
  add_list("collectives", diagnosis.collectives);
  add_list("ranks", job.ranks);
  object.add_member("ending", json_of(status));
  object.finish();
}

}  // namespace taushim::status
