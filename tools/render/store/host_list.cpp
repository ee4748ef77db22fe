#include "core/base/text.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/store/store_view.hpp"
#include "tools/render/store/store_words.hpp"
#include "tools/render/wording.hpp"

namespace taushim {

std::string no_slow_host_text(const StoreView& view) {
  return view.paced_hosts == 0
             ? "No run tells how fast its hosts are: that takes a job that computes on two hosts or more."
             : fmt::format("None of {} is slow in the jobs of several users.",
                           counted(view.paced_hosts, "host"));
}

Json json_of_host(const SlowHostRuns& host) {
  const bool has_runs = !host.latest.empty();
  return {{"host", host.name},
          {"pace", host.pace},
          {"slow_runs", host.slow_runs},
          {"runs", host.runs},
          {"users", host.users},
          {"first", utc_date(host.first_start)},
          {"last", utc_date(has_runs ? host.latest.back().start : 0)},
          {"runs_since", host.runs_since},
          {"run", has_runs ? host.latest.back().folder : ""}};
}

void write_slow_hosts(Output& out, const StoreView& view, std::string_view format) {
  if (format != "text") {
    Json list = Json::array();
    for (const SlowHostRuns& host : view.slow_hosts) list.push_back(json_of_host(host));
    return format == "json" ? write_json_list(out, list) : write_csv_list(out, list, json_of_host({}));
  }
  if (view.slow_hosts.empty()) return out.print("{}\n", no_slow_host_text(view));
  TextRows rows = {{"host", "takes", "in runs", "users", "first", "last", "runs since", "last slow run"}};
  for (const SlowHostRuns& host : first_of(view.slow_hosts, view.top)) {
    rows.push_back({host.name, fmt::format("{:.2f}x", host.pace),
                    fmt::format("{} of {}", host.slow_runs, host.runs), std::to_string(host.users),
                    local_date(host.first_start), local_date(host.latest.back().start),
                    std::to_string(host.runs_since), host.latest.back().folder});
  }
  write_columns(out, rows, "<>>><<><");
  write_more(out, view.slow_hosts.size(), view.top);
  out.write("\nThese hosts take longer for their ranks' work than the other hosts of the same jobs.\n");
}

}  // namespace taushim
