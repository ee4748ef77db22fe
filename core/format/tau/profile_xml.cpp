#include "core/format/tau/profile_xml.hpp"

#include "core/base/text.hpp"

namespace taushim::tau {
namespace {

std::string thread_key(int node, std::uint32_t thread) { return fmt::format("{}.0.{}", node, thread); }

}  // namespace

std::array<double, 4> timer_columns(const TimerRow& row) {
  return {static_cast<double>(row.calls), static_cast<double>(row.child_calls), row.exclusive_microseconds,
          row.inclusive_microseconds};
}

void RowIds::define_timer(Output& out, const std::string& name, std::string_view group) {
  if (!timers_.emplace(name, timers_.size()).second) return;
  out.print("<event id=\"{}\"><name>{}</name><group>{}</group></event>\n", timers_.size() - 1,
            xml_escaped(trim(name)), xml_escaped(group));
}

void RowIds::define_event(Output& out, const std::string& name) {
  if (!events_.emplace(name, events_.size()).second) return;
  out.print("<userevent id=\"{}\"><name>{}</name></userevent>\n", events_.size() - 1,
            xml_escaped(trim(name)));
}

void RowIds::write_profile(Output& out, int node, std::uint32_t thread, const Profile& profile,
                           std::uint64_t microseconds, std::optional<std::string_view> name) const {
  out.print("<profile thread=\"{}\">\n", thread_key(node, thread));
  if (name) out.print("<name>{}</name>\n", xml_escaped(*name));
  out.print("<timestamp>{}</timestamp>\n<interval_data metrics=\"0 \">\n", microseconds);
  for (const auto& [timer, row] : profile.timers)
    out.print("{} {:.16G}\n", timers_.at(timer), fmt::join(timer_columns(row), " "));
  out.write("</interval_data>\n<atomic_data>\n");
  for (const auto& [event, row] : profile.events)
    out.print("{} {:.16G}\n", events_.at(event), fmt::join(event_columns(row), " "));
  out.write("</atomic_data>\n</profile>\n");
}

void write_thread_element(Output& out, int node, std::uint32_t thread, const Metadata& metadata) {
  out.print("<thread id=\"{}\" node=\"{}\" context=\"0\" thread=\"{}\">\n<metadata>",
            thread_key(node, thread), node, thread);
  write_attributes(out, metadata);
  out.write("</metadata>\n</thread>\n");
}

void SnapshotSeries::write(Output& out, const RankData& rank, std::uint32_t thread, std::string_view name,
                           const Profile& profile) {
  out.write("<profile_xml>\n");
  if (is_new()) write_thread_element(out, rank.rank, thread, rank.metadata);
  out.print("<definitions thread=\"{}\">\n{}", thread_key(rank.rank, thread), is_new() ? kMetricElement : "");
  for (const auto& [timer, row] : profile.timers) ids_.define_timer(out, timer, row.group);
  for (const auto& [event, row] : profile.events) ids_.define_event(out, event);
  out.write("</definitions>\n");
  ids_.write_profile(out, rank.rank, thread, profile, rank.time.epoch_microseconds(rank.last_known), name);
  out.write("</profile_xml>\n");
}

}  // namespace taushim::tau
