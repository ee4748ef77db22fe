#include "tools/analysis/store/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/store/change_points.hpp"
#include "tools/analysis/store/run_groups.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

using Records = std::vector<RunRecord>;

void find_changes(RunSeries& series) {
  std::vector<double> seconds;
  seconds.reserve(series.runs.size());
  for (const RunRow* run : series.runs) seconds.push_back(run->held_seconds());
  std::vector<std::size_t> edges = change_points(seconds);
  edges.insert(edges.begin(), 0);
  edges.push_back(seconds.size());
  const auto level = [&](std::size_t i) {
    return Repeats{{seconds.data() + edges[i], seconds.data() + edges[i + 1]}}.median();
  };
  for (std::size_t i = 1; i + 1 < edges.size(); ++i) {
    SpeedChange change{edges[i], edges[i] - edges[i - 1], edges[i + 1] - edges[i], level(i - 1), level(i)};
    // A split that was found in a wider stretch may be none between its final neighbours.
    if (std::max(change.after / change.before, change.before / change.after) < thresholds::kLeastChangeRatio)
      continue;
    for (const RunRow* run : std::span(series.runs).subspan(change.first, change.runs_after))
      change.core_hours += run->core_hours() * (1 - change.before / change.after);
    series.changes.push_back(change);
  }
}

// The value that most of the runs have, if there is one.
template <class ValueOf>
std::optional<std::string> usual_value(const Records& runs, ValueOf value_of) {
  std::map<std::string, double> counts;
  for (const RunRecord& run : runs) {
    const std::string value(value_of(run));
    if (++counts[value] >= thresholds::kUsualShareOfRuns * static_cast<double>(runs.size())) return value;
  }
  return std::nullopt;
}

template <class Figure>
double median_over(const Records& runs, Figure figure) {
  Repeats repeats;
  for (const RunRecord& run : runs) repeats.values.push_back(figure(run));
  return repeats.median();
}

// The hosts that most of `runs` used, and most of `others` did not.
std::string own_hosts(const Records& runs, const Records& others) {
  constexpr std::size_t kMostNamed = 4;
  std::set<std::string> hosts;
  for (const RunRecord& run : runs) {
    for (const auto& entry : run.hosts) hosts.insert(entry.first);
  }
  std::erase_if(hosts, [&](const std::string& host) {
    const auto has_it = [&](const RunRecord& run) { return run.hosts.contains(host) ? "yes" : "no"; };
    return usual_value(runs, has_it) != "yes" || usual_value(others, has_it) != "no";
  });
  const std::size_t all = hosts.size();
  while (hosts.size() > kMostNamed) hosts.erase(std::prev(hosts.end()));
  return fmt::format("{}{}", fmt::join(hosts, ", "),
                     all > kMostNamed ? fmt::format(" and {} more", all - kMostNamed) : "");
}

std::vector<Difference> differences_of(const Records& before, const Records& after) {
  std::vector<Difference> found;
  const auto compare = [&](const std::string& what, auto value_of) {
    const std::optional<std::string> old = usual_value(before, value_of), now = usual_value(after, value_of);
    if (old && now && *old != *now) found.push_back({what, *old, *now});
  };
  std::set<std::string> keys;
  for (const Records* side : {&before, &after}) {
    for (const RunRecord& run : *side) {
      for (const auto& trait : run.details.traits) keys.insert(trait.first);
    }
  }
  for (const std::string& key : keys)
    compare(key, [&](const RunRecord& run) {
      return run.details.traits.contains(key) ? run.details.traits.at(key) : "";
    });
  if (Difference hosts{"Hosts", own_hosts(before, after), own_hosts(after, before)};
      hosts.before != hosts.after)
    found.push_back(std::move(hosts));
  const auto calls = [](const RunRecord& run) { return run.details.mpi_calls; };
  const double old = median_over(before, calls), now = median_over(after, calls);
  if (std::max(old, now) > thresholds::kLeastChangeRatio * std::min(old, now))
    found.push_back({"MPI calls", fmt::format("{:.0f}", old), fmt::format("{:.0f}", now)});
  compare("Main finding", [](const RunRecord& run) { return field_of(run.row, "finding"); });
  return found;
}

}  // namespace

std::vector<RunSeries> series_of(std::span<const RunRow> rows) {
  std::map<std::tuple<std::string_view, std::string_view, double, double>, RunSeries> by_key;
  for (const RunRow& row : rows) {
    if (row.ended == "finished" && row.start > 0 && row.held_seconds() > 0)
      by_key[{row.program, row.user, row.ranks, row.arguments_key}].runs.push_back(&row);
  }
  std::vector<RunSeries> all;
  for (auto& [key, series] : by_key) {
    std::ranges::stable_sort(series.runs, {}, &RunRow::start);
    find_changes(series);
    all.push_back(std::move(series));
  }
  std::ranges::stable_sort(all, std::greater(), [](const RunSeries& series) { return series.runs.size(); });
  return all;
}

ChangeCauses causes_of(const SpeedChange& change, const RunSeries& series, const StoreReader& reader) {
  constexpr std::size_t kCompared = 10;
  const auto read = [&](std::size_t first, std::size_t count) {
    Records records;
    for (const RunRow* run : std::span(series.runs).subspan(first, count))
      records.push_back(reader.read(run->folder, RunRecord::Depth::details));
    return records;
  };
  const std::size_t earlier = std::min(kCompared, change.runs_before);
  const Records before = read(change.first - earlier, earlier);
  const Records after = read(change.first, std::min(kCompared, change.runs_after));
  ChangeCauses causes{differences_of(before, after)};
  for (const auto& entry : after.front().details.budget) {
    const auto seconds = [&](const RunRecord& run) {
      return run.details.budget.contains(entry.first) ? run.details.budget.at(entry.first) : 0;
    };
    if ((median_over(after, seconds) - median_over(before, seconds)) / (change.after - change.before) > 0.5)
      causes.part = entry.first;
  }
  return causes;
}

}  // namespace taushim
