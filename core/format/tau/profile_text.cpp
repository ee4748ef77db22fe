#include <cmath>

#include "core/base/text.hpp"
#include "core/format/tau/names.hpp"
#include "core/format/tau/profile.hpp"

namespace taushim::tau {
namespace {

void write_attribute(Output& out, std::string_view name, std::string_view value) {
  out.print("<attribute><name>{}</name><value>{}</value></attribute>", xml_escaped(name), xml_escaped(value));
}

}  // namespace

void write_attributes(Output& out, const Metadata& metadata) {
  const auto last = metadata.find("Ending Timestamp");
  for (auto pair = metadata.begin(); pair != metadata.end(); ++pair) {
    if (pair != last) write_attribute(out, pair->first, pair->second);
  }
  if (last != metadata.end()) write_attribute(out, last->first, last->second);
}

void write_text_profile(Output& out, const Profile& profile, const Metadata& metadata) {
  out.print("{} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls # <metadata>",
            profile.timers.size());
  write_attribute(out, "Metric Name", "TIME");
  write_attributes(out, profile.attributes);
  write_attributes(out, metadata);
  out.write("</metadata>\n");
  const auto write_row = [&](std::string_view name, const TimerRow& row) {
    out.print("\"{}\" {} {} {:.16G} {:.16G} 0 GROUP=\"{}\" \n", name, row.calls, row.child_calls,
              row.exclusive_microseconds, row.inclusive_microseconds, row.group);
  };
  // Hatchet takes the first row for the root, and reads its times as integers.
  if (const auto root = profile.timers.find(std::string(kRootTimer)); root != profile.timers.end()) {
    const TimerRow& row = root->second;
    write_row(kRootTimer, {row.group, row.calls, row.child_calls, std::round(row.exclusive_microseconds),
                           std::round(row.inclusive_microseconds)});
  }
  for (const auto& [name, row] : profile.timers) {
    if (name != kRootTimer) write_row(name, row);
  }
  out.write("0 aggregates\n");
  if (profile.events.empty()) return;  // pprof takes "0 userevents" for an error.
  out.print("{} userevents\n# eventname numevents max min mean sumsqr\n", profile.events.size());
  for (const auto& [name, event] : profile.events)
    out.print("\"{}\" {:.16G}\n", name, fmt::join(event_columns(event), " "));
}

}  // namespace taushim::tau
