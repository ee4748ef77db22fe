#include "core/base/text.hpp"
#include "tools/analysis/run/several_cores.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/store/store_view.hpp"
#include "tools/render/store/store_words.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::vector<std::string> cells_of_row(const RunRow& run) {
  if (run.is_damaged())
    return {run.folder, local_date(run.start), run.user, "-", "-", "-", "-", "-", "-", "-", "-", run.ended,
            run.error};
  const RunCause* const finding = run.first_finding();
  return {run.folder,
          local_date(run.start),
          run.user,
          run.program,
          fmt::format("{:.0f}", run.ranks),
          readable_seconds(run.seconds),
          std::isnan(run.wall_seconds) ? "-" : readable_seconds(run.wall_seconds),
          readable_share(run.efficiency),
          hours_text(run.core_hours()),
          hours_text(run.core_hours_lost()),
          hours_text(run.gain_core_hours()),
          run.ending == "finished" ? run.ended : run.ending,
          finding == nullptr ? "-" : finding->kind + (finding->where.empty() ? "" : " at ") + finding->where};
}

void write_text_run_list(Output& out, const StoreView& view, std::span<const RunRow* const> runs) {
  const std::vector<std::string> titles = {"run",     "date",  "user",       "program",    "ranks",
                                           "time",    "wall",  "efficiency", "core-hours", "lost",
                                           "to gain", "ended", "top finding"};
  write_columns(
      out, runs.size() + 1, [&](std::size_t i) { return i == 0 ? titles : cells_of_row(*runs[i - 1]); },
      "<<<<>>>>>>><<");
  out.print("\n{}\n", totals_text(HourTotals::of(view.rows)));
}

}  // namespace

Json json_of_row(const RunRow& row) {
  const auto count = [](double value) { return std::isnan(value) ? Json() : Json(std::llround(value)); };
  const auto hours = [&](double value) { return row.is_damaged() ? Json() : Json(value); };
  const RunCause* const finding = row.first_finding();
  // Adding members one by one would search and copy the earlier ones, which shows in a list of many runs.
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(32);
  const auto add = [&](const char* key, Json value) { members.emplace_back(key, std::move(value)); };
  add("name", row.name());
  add("date", utc_date(row.start));
  add("program", row.is_damaged() ? Json() : Json(row.program));
  add("ranks", count(row.ranks));
  add("seconds", number_or_null(row.seconds));
  add("efficiency", number_or_null(row.efficiency));
  add("core_hours", hours(row.core_hours()));
  add("core_hours_lost", hours(row.core_hours_lost()));
  add("ended", row.ended);
  add("finding", finding != nullptr ? Json(finding->kind) : Json());
  add("finding_text", finding != nullptr ? Json(finding->text) : Json());
  add("run", row.folder);
  add("error", text_or_null(row.error));
  add("user", text_or_null(row.user));
  add("account", text_or_null(row.account));
  add("job", text_or_null(row.job));
  add("wall_seconds", number_or_null(row.wall_seconds));
  add("allocated_cpus", number_or_null(row.allocated_cpus));
  add("allocated_gpus", count(row.allocated_gpus));
  add("cpu_use", number_or_null(row.cpu_use()));
  add("memory_use", number_or_null(row.memory_use));
  add("ending", text_or_null(row.ending));
  add("gain_core_hours", hours(row.gain_core_hours()));
  add("ending_text", text_or_null(row.ending_text));
  add("device_wait_seconds", number_or_null(row.device_wait_seconds));
  add("device_use", number_or_null(row.device_use));
  add("pruned", row.is_pruned);
  return object;
}

std::vector<const RunRow*> addresses_of(std::span<const RunRow> rows) {
  std::vector<const RunRow*> addresses;
  addresses.reserve(rows.size());
  for (const RunRow& row : rows) addresses.push_back(&row);
  return addresses;
}

void write_run_list(Output& out, const StoreView& view, std::span<const RunRow* const> order,
                    std::string_view format) {
  if (format == "text") {
    if (!view.rows.empty()) write_text_run_list(out, view, order);
    return;
  }
  std::optional<JsonStream> list;
  format == "json" ? void(list.emplace(out, "[]")) : write_csv_heading(out, json_of_row({.folder = "."}));
  make_on_several_cores(
      order.size(), kRowsForAThread,
      [&](std::size_t i) {
        const Json row = json_of_row(*order[i]);
        return list ? json_text(row) : csv_line(row);
      },
      [&](const std::string& line) { list ? list->add(line) : out.write(line); });
  if (list) list->finish();
}

}  // namespace taushim
