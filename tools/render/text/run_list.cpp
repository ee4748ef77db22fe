#include "tools/render/text/run_list.hpp"

#include <array>
#include <ctime>

#include "core/base/text.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string word_for(RunEntry::Ending ending) {
  constexpr std::array kWords = {"finished", "running", "died", "partial", "damaged"};
  return kWords.at(static_cast<std::size_t>(ending));
}

std::string date_of(double seconds, bool is_local) {
  const auto start = static_cast<std::time_t>(seconds);
  std::tm parts{};
  (is_local ? localtime_r : gmtime_r)(&start, &parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), is_local ? "%F %R" : "%FT%TZ", &parts);
  return text.data();
}

std::string hours_text(double hours) { return fmt::format("{:.{}f}", hours, hours < 1 ? 4 : 1); }

void write_text_run_list(Output& out, std::span<const RunEntry> runs) {
  TextRows rows = {{"run", "date", "program", "ranks", "time", "wall", "efficiency", "core-hours lost",
                    "ended", "top finding"}};
  double used = 0;
  double lost = 0;
  for (const RunEntry& run : runs) {
    const std::string date = run.start > 0 ? date_of(run.start, true) : "-";
    if (run.ending == RunEntry::Ending::damaged) {
      rows.push_back({run.folder, date, "-", "-", "-", "-", "-", "-", word_for(run.ending), run.error});
      continue;
    }
    std::string finding = run.top_finding ? run.top_finding->kind : "-";
    if (run.top_finding && !run.top_finding->site.place.caller.empty())
      finding += " at " + run.top_finding->site.place.where();
    rows.push_back({run.folder, date, run.program, std::to_string(run.ranks), readable_seconds(run.seconds),
                    run.wall_seconds ? readable_seconds(*run.wall_seconds) : "-",
                    readable_share(run.efficiency), hours_text(run.core_hours_lost()), word_for(run.ending),
                    finding});
    used += run.core_hours;
    lost += run.core_hours_lost();
  }
  write_columns(out, rows, "<<<>>>>><<");
  out.print("\n{} used {} core-hours, and lost {} of them.\n", counted(runs.size(), "run"), hours_text(used),
            hours_text(lost));
}

Json json_of_entry(const RunEntry& run) {
  const bool is_known = run.ending != RunEntry::Ending::damaged;
  const auto if_known = [&](const Json& value) { return is_known ? value : Json(); };
  return {{"name", run.name()},
          {"date", run.start > 0 ? Json(date_of(run.start, false)) : Json()},
          {"program", if_known(run.program)},
          {"ranks", if_known(run.ranks)},
          {"seconds", if_known(run.seconds)},
          {"efficiency", if_known(run.efficiency)},
          {"core_hours", if_known(run.core_hours)},
          {"core_hours_lost", if_known(run.core_hours_lost())},
          {"ended", word_for(run.ending)},
          {"finding", run.top_finding ? Json(run.top_finding->kind) : Json()},
          {"finding_text", run.top_finding ? Json(run.top_finding->text) : Json()},
          {"run", run.folder.native()},
          {"error", is_known ? Json() : Json(run.error)},
          {"wall_seconds", json_or_null(run.wall_seconds)}};
}

}  // namespace

void write_run_list(Output& out, std::span<const RunEntry> runs, std::string_view format) {
  if (format == "text") return runs.empty() ? void() : write_text_run_list(out, runs);
  Json list = Json::array();
  for (const RunEntry& run : runs) list.push_back(json_of_entry(run));
  if (format == "json") return write_json_list(out, list);
  write_csv_list(out, list, json_of_entry({.folder = "."}));
}

}  // namespace taushim
