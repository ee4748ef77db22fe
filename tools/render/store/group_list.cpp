#include "core/base/text.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/store/store_view.hpp"
#include "tools/render/store/store_words.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string cure_of(const SharedCause& cause, const StoreReader& reader) {
  if (cause.example == nullptr) return {};
  return reader.read(cause.example->folder, RunRecord::Depth::details).details.cures[std::string(cause.kind)];
}

std::string name_of_group(const RunGroup& group) {
  return group.name.empty() ? "(none)" : std::string(group.name);
}

void write_advice(Output& out, const RunGroup& group, const StoreReader& reader) {
  const auto write_cause = [&](std::string_view label, const SharedCause& cause) {
    out.print("  {}: {}, in {} of {}, with up to {} core-hours to gain. As in {}:\n    {}\n    Next: {}\n",
              label, printable(cause.kind), cause.totals.runs, counted(group.totals.runs, "run"),
              hours_text(cause.totals.gain), printable(cause.example->folder),
              printable(cause.example->main_cause()->text), printable(cure_of(cause, reader)));
  };
  out.print("\n{}\n", printable(name_of_group(group)));
  write_cause("Commonest", group.commonest);
  if (group.costliest.kind != group.commonest.kind) write_cause("Costliest", group.costliest);
}

void write_text_groups(Output& out, const StoreView& view, std::span<const RunGroup> groups,
                       const std::string& field) {
  constexpr std::size_t kUsualAdvice = 5;
  TextRows rows = {{field, "runs", "core-hours", "lost", "of used", "to gain", "commonest cause"}};
  for (const RunGroup& group : first_of(groups, view.top)) {
    const HourTotals& totals = group.totals;
    rows.push_back({name_of_group(group), std::to_string(totals.runs), hours_text(totals.used),
                    hours_text(totals.lost), readable_share(totals.used > 0 ? totals.lost / totals.used : 0),
                    hours_text(totals.gain),
                    group.commonest.kind.empty() ? "-" : std::string(group.commonest.kind)});
  }
  for (auto& row : rows) row.resize(row.size() - (field == "finding" ? 1 : 0));
  write_columns(out, rows, "<>>>>><");
  write_more(out, groups.size(), view.top);
  out.print("\n{}\n", totals_text(HourTotals::of(view.rows)));
  std::size_t room = std::min(view.top, std::max(kUsualAdvice, view.top / 4));
  for (const RunGroup& group : first_of(groups, view.top)) {
    if (room == 0 || group.costliest.example == nullptr) continue;
    write_advice(out, group, view.reader);
    --room;
  }
}

}  // namespace

Json json_of_group(const RunGroup& group, const std::string& field, const StoreReader& reader) {
  Json row = {{field, text_or_null(group.name)},
              {"runs", group.totals.runs},
              {"core_hours", group.totals.used},
              {"core_hours_lost", group.totals.lost},
              {"gain_core_hours", group.totals.gain}};
  for (const auto& [prefix, cause] :
       {std::pair<std::string, const SharedCause*>("", &group.commonest), {"costliest_", &group.costliest}}) {
    const RunRow* const example = cause->example;
    row.update({{prefix + "finding", text_or_null(cause->kind)},
                {prefix + "finding_runs", cause->totals.runs},
                {prefix + "finding_gain_core_hours", cause->totals.gain},
                {prefix + "finding_text", example != nullptr ? Json(example->main_cause()->text) : Json()},
                {prefix + "cure", text_or_null(cure_of(*cause, reader))},
                {prefix + "run", example != nullptr ? Json(example->folder) : Json()}});
  }
  return row;
}

void write_run_groups(Output& out, const StoreView& view, std::span<const RunGroup> groups,
                      const std::string& field, std::string_view format) {
  if (format == "text") return groups.empty() ? void() : write_text_groups(out, view, groups, field);
  Json list = Json::array();
  for (const RunGroup& group : groups) list.push_back(json_of_group(group, field, view.reader));
  format == "json" ? write_json_list(out, list)
                   : write_csv_list(out, list, json_of_group({}, field, view.reader));
}

}  // namespace taushim
