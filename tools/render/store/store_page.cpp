// The data of the page of `taushim runs`, as `StoreData` in types.d.ts describes it. Its size does not depend
// on the number of runs.
#include "tools/analysis/compare/repeats.hpp"
#include "tools/render/page/page.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/store/store_view.hpp"
#include "tools/render/store/store_words.hpp"

namespace taushim {
namespace {

constexpr std::size_t kMostGroups = 100;

// The runs that the page holds, each once.
class ListedRuns {
 public:
  Json numbers_of(std::span<const RunRow* const> rows) {
    Json numbers = Json::array();
    for (const RunRow* row : rows) {
      const auto [entry, is_new] = numbers_.try_emplace(row->folder, rows_.size());
      numbers.push_back(entry->second);
      if (!is_new) continue;
      const RunCause* const cause = row->main_cause();
      Json whole = json_of_row(*row);
      Json& shown = rows_.emplace_back(Json{{"cause", cause != nullptr ? cause->kind : ""},
                                            {"text", cause != nullptr ? cause->text : row->error}});
      for (const char* key : {"run", "name", "date", "user", "program", "ranks", "core_hours",
                              "core_hours_lost", "gain_core_hours", "ended", "pruned"})
        shown[key] = std::move(whole[key]);
    }
    return numbers;
  }
  [[nodiscard]] const Json& rows() const { return rows_; }

 private:
  std::map<std::string_view, std::size_t> numbers_;
  Json rows_ = Json::array();
};

Json json_of_totals(const HourTotals& totals) {
  return {{"runs", totals.runs},
          {"core_hours", totals.used},
          {"core_hours_lost", totals.lost},
          {"gain_core_hours", totals.gain}};
}

// A run counts in the period in which it began. Periods are whole days of UTC, unless the runs span very few.
Json periods_of(std::span<const RunRow> rows) {
  constexpr double kHour = 3600, kDay = 24 * kHour, kMostPeriods = 100;
  // The epoch was a Thursday, and weeks begin on Mondays.
  constexpr double kFirstMonday = 4 * kDay;
  double first = HUGE_VAL, last = 0;
  for (const RunRow& row : rows) {
    if (row.start > 0)
      std::tie(first, last) = std::pair(std::min(first, row.start), std::max(last, row.start));
  }
  if (last == 0) return nullptr;
  double length = 60;
  for (const double longer : {600.0, kHour, kDay, 7 * kDay})
    length = last - first > kMostPeriods * length ? longer : length;
  while (last - first > kMostPeriods * length) length *= 2;
  first = kFirstMonday + std::floor((first - kFirstMonday) / length) * length;
  std::vector<HourTotals> totals(static_cast<std::size_t>((last - first) / length) + 1);
  for (const RunRow& row : rows) {
    if (row.start > 0) totals.at(static_cast<std::size_t>((row.start - first) / length)).add(row);
  }
  Json list = Json::array();
  for (const HourTotals& each : totals) list.push_back(json_of_totals(each));
  return {{"first", first}, {"seconds", length}, {"totals", list}};
}

Json group_list(const StoreView& view, const std::string& field, ListedRuns& runs) {
  std::vector<RunGroup> groups = groups_by(view.rows, field);
  std::ranges::stable_sort(groups, {}, [](const RunGroup& group) { return -group.totals.gain; });
  Json rows = Json::array();
  for (const RunGroup& group : first_of(groups, kMostGroups)) {
    Json& row = rows.emplace_back(json_of_group(group, field, view.reader));
    row["name"] = group.name;
    row["listed"] = runs.numbers_of(group.worst);
  }
  return {{"rows", rows}, {"total", groups.size()}};
}

Json host_list(const StoreView& view, ListedRuns& runs) {
  Json rows = Json::array();
  for (const SlowHostRuns& host : first_of(view.slow_hosts, kMostGroups))
    rows.emplace_back(json_of_host(host))["listed"] = runs.numbers_of(addresses_of(host.latest));
  return {{"rows", rows}, {"total", view.slow_hosts.size()}};
}

// The runs at the two levels. Where they are many, neighbours share a point.
Json points_around(const SpeedChange& change, const RunSeries& series) {
  constexpr std::size_t kMostOnSide = 100;
  Json points = Json::array();
  const std::span all(series.runs);
  for (auto side : {all.subspan(change.first - change.runs_before, change.runs_before),
                    all.subspan(change.first, change.runs_after)}) {
    for (const std::size_t width = (side.size() + kMostOnSide - 1) / kMostOnSide; !side.empty();
         side = side.subspan(std::min(width, side.size()))) {
      Repeats seconds;
      for (const RunRow* run : first_of(side, width)) seconds.values.push_back(run->held_seconds());
      points.push_back({std::floor(side.front()->start), seconds.median()});
    }
  }
  return points;
}

Json change_list(const StoreView& view, std::span<const RunSeries> all, ListedRuns& runs) {
  constexpr std::size_t kMostChanges = 12;
  std::vector<std::pair<const SpeedChange*, const RunSeries*>> changes;
  for (const RunSeries& series : all) {
    for (const SpeedChange& change : series.changes) changes.emplace_back(&change, &series);
  }
  std::ranges::stable_sort(changes, {}, [](const auto& entry) { return -entry.first->core_hours; });
  Json rows = Json::array();
  for (const auto& [change, series] : first_of(changes, kMostChanges)) {
    Json& row = rows.emplace_back(json_of_change(*change, *series, view.reader));
    row["points"] = points_around(*change, *series);
    row["listed"] = runs.numbers_of(std::span(series->runs).subspan(change->first - 2, 4));
  }
  return {{"rows", rows}, {"total", changes.size()}};
}

}  // namespace

void write_store_page(Output& out, const StoreView& view, const std::string& choice) {
  constexpr std::size_t kMostRuns = 200;
  std::vector<const RunRow*> worst = addresses_of(view.rows);
  std::ranges::stable_sort(worst, {}, [](const RunRow* row) { return -row->core_hours_lost(); });
  const std::vector<RunSeries> series = series_of(view.rows);
  ListedRuns runs;
  Json page = {{"choice", choice},
               {"version", TAUSHIM_VERSION},
               {"totals", json_of_totals(HourTotals::of(view.rows))},
               {"damaged", std::ranges::count_if(view.rows, &RunRow::is_damaged)},
               {"periods", periods_of(view.rows)},
               {"worst", runs.numbers_of(first_of(worst, kMostRuns))},
               {"hosts", host_list(view, runs)},
               {"noHosts", no_slow_host_text(view)},
               {"changes", change_list(view, series, runs)},
               {"noChanges", no_change_text(series)}};
  for (const std::string field : {"user", "account", "program", "finding"})
    page["groups"][field] = group_list(view, field, runs);
  page["runs"] = runs.rows();
  write_page(out, page);
}

}  // namespace taushim
