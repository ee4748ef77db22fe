#include "core/tau/event_table.hpp"

namespace taushim::tau {

std::int32_t EventTable::timer(std::string_view name, std::string_view group) {
  // TAU writes name, blank, type; an MPI timer's type is the last of its two blanks.
  return define(fmt::format("{} 0 \"{}{}\" EntryExit", group, name, name.ends_with(' ') ? "" : " "));
}

std::int32_t EventTable::user_event(std::string_view name) {
  return define(fmt::format("TAUEVENT 0 \"{}\" TriggerValue", name));
}

std::int32_t EventTable::define(std::string definition) {
  const auto [entry, is_new] = ids_.emplace(std::move(definition), 0);
  if (is_new) {
    ++last_id_;
    if (last_id_ == kInitEvent || last_id_ == 70000) last_id_ += 10;  // Ranges that TAU keeps for itself.
    entry->second = last_id_;
  }
  return entry->second;
}

void EventTable::write(Output& out) const {
  std::map<std::int32_t, std::string_view> lines = {{0, R"(TAUEVENT 0 ".TAU <unknown event>" TriggerValue)"},
                                                    {kInitEvent, R"(TRACER 0 "EV_INIT" none)"},
                                                    {kFlushCloseEvent, R"(TRACER 0 "FLUSH_CLOSE" none)"},
                                                    {kWallClockEvent, R"(TRACER 0 "WALL_CLOCK" none)"},
                                                    {kSendEvent, R"(TAU_MESSAGE -7 "MESSAGE_SEND" par)"},
                                                    {kReceiveEvent, R"(TAU_MESSAGE -8 "MESSAGE_RECV" par)"}};
  for (const auto& [definition, id] : ids_) lines.emplace(id, definition);
  out.print("{} dynamic_trace_events\n# FunctionId Group Tag \"Name Type\" Parameters\n", lines.size());
  for (const auto& [id, definition] : lines) out.print("{} {}\n", id, definition);
}

}  // namespace taushim::tau
