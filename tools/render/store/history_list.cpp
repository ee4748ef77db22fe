#include "core/base/text.hpp"
#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/verdict/thresholds.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/store/store_view.hpp"
#include "tools/render/store/store_words.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

bool is_long_enough(const RunSeries& series) {
  return series.runs.size() >= 2 * thresholds::kLeastRunsAtLevel;
}

std::string difference_text(const Difference& difference) {
  const auto value = [](const std::string& text) { return text.empty() ? "none" : text; };
  return fmt::format("{}: {}, then {}", difference.what, value(difference.before), value(difference.after));
}

std::string change_text(const SpeedChange& change, const std::string& part) {
  const bool is_slower = change.after > change.before;
  return fmt::format("It became {:.2f} times as {}: {} in {}, after {} in {}.{} That has {} {} core-hours.",
                     is_slower ? change.after / change.before : change.before / change.after,
                     is_slower ? "slow" : "fast", readable_seconds(change.after),
                     counted(change.runs_after, "run"), readable_seconds(change.before), change.runs_before,
                     part.empty() ? ""
                                  : fmt::format(" The change is mostly in {}.",
                                                part == "compute" ? "computing" : label_of_key(part)),
                     is_slower ? "cost" : "saved", hours_text(std::abs(change.core_hours)));
}

void write_series(Output& out, const RunSeries& series, const StoreReader& reader) {
  const RunRow& first = *series.runs.front();
  out.print("\n{} of {} on {}: {} from {} to {}\n", printable(first.program), printable(first.user),
            counted(static_cast<std::uint64_t>(first.ranks), "rank"), counted(series.runs.size(), "run"),
            local_date(first.start), local_date(series.runs.back()->start));
  if (series.changes.empty()) {
    Repeats seconds;
    for (const RunRow* run : series.runs) seconds.values.push_back(run->held_seconds());
    out.print("  No change beyond the noise. The median is {}.\n", readable_seconds(seconds.median()));
  }
  for (const SpeedChange& change : series.changes) {
    const ChangeCauses causes = causes_of(change, series, reader);
    const RunRow& before = *series.runs[change.first - 1];
    const RunRow& after = *series.runs[change.first];
    out.print("  {}  {}\n", local_date(after.start), printable(change_text(change, causes.part)));
    for (const Difference& difference : causes.differences)
      out.print("    {}\n", printable(difference_text(difference)));
    if (causes.differences.empty())
      out.write("    The build, libraries, variables and hosts are the same. An input file may differ.\n");
    if (!before.is_pruned && !after.is_pruned)
      out.print("    taushim diff {} {}\n", printable(before.folder), printable(after.folder));
  }
}

void write_text_history(Output& out, const StoreView& view, std::vector<RunSeries> all) {
  std::stable_partition(all.begin(), all.end(),
                        [](const RunSeries& series) { return !series.changes.empty(); });
  if (all.empty() || all[0].changes.empty()) out.print("{}\n", no_change_text(all));
  const auto short_series = static_cast<std::size_t>(std::ranges::count_if(all, std::not_fn(is_long_enough)));
  std::erase_if(all, std::not_fn(is_long_enough));
  if (!all.empty()) out.write("Wall times of runs with the same user, ranks and arguments\n");
  for (const RunSeries& series : first_of(all, view.top)) write_series(out, series, view.reader);
  if (all.size() > view.top) out.write("\n");
  write_more(out, all.size(), view.top);
  if (!all.empty() && short_series != 0)
    out.print("\n{} had too few runs to tell.\n", counted(short_series, "other job"));
}

}  // namespace

std::string no_change_text(std::span<const RunSeries> all) {
  return std::ranges::any_of(all, is_long_enough) ? "No job has changed its speed beyond the noise."
                                                  : fmt::format(
                                                        "Whether the speed has changed cannot be told: that "
                                                        "takes {} finished runs with the same user, "
                                                        "ranks and arguments.",
                                                        2 * thresholds::kLeastRunsAtLevel);
}

Json json_of_change(const SpeedChange& change, const RunSeries& series, const StoreReader& reader) {
  const ChangeCauses causes = causes_of(change, series, reader);
  const RunRow& run = *series.runs[change.first];
  Json differences = Json::array();
  std::vector<std::string> texts;
  for (const Difference& each : causes.differences) {
    differences.push_back(
        {{"what", each.what}, {"before", text_or_null(each.before)}, {"after", text_or_null(each.after)}});
    texts.push_back(difference_text(each));
  }
  return {{"program", run.program},
          {"user", run.user},
          {"ranks", std::llround(run.ranks)},
          {"date", utc_date(run.start)},
          {"run", run.folder},
          {"run_before", series.runs[change.first - 1]->folder},
          {"seconds_before", change.before},
          {"seconds_after", change.after},
          {"runs_before", change.runs_before},
          {"runs_after", change.runs_after},
          {"core_hours", change.core_hours},
          {"part", text_or_null(causes.part)},
          {"text", change_text(change, causes.part)},
          {"differed", fmt::to_string(fmt::join(texts, "; "))},
          {"differences", differences}};
}

void write_history(Output& out, const StoreView& view, std::string_view format) {
  std::vector<RunSeries> all = series_of(view.rows);
  if (format == "text") return write_text_history(out, view, std::move(all));
  Json list = Json::array();
  for (const RunSeries& series : all) {
    for (const SpeedChange& change : series.changes)
      list.push_back(json_of_change(change, series, view.reader));
  }
  if (format == "json") return write_json_list(out, list);
  out.write(
      "program,user,ranks,date,run,run_before,seconds_before,seconds_after,runs_before,runs_after,core_hours,"
      "part,"
      "text,differed\n");
  for (Json& row : list) {
    row.erase("differences");
    out.write(csv_line(row));
  }
}

}  // namespace taushim
