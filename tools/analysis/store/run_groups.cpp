#include "tools/analysis/store/run_groups.hpp"

#include <algorithm>
#include <map>

namespace taushim {
namespace {

RunGroup group_of(std::string_view name, std::vector<const RunRow*>& members) {
  constexpr std::size_t kMostListed = 10;
  RunGroup group{name};
  std::map<std::string_view, SharedCause> causes;
  for (const RunRow* row : members) {
    group.totals.add(*row);
    const RunCause* const main = row->main_cause();
    if (main == nullptr) continue;
    SharedCause& cause = causes.try_emplace(main->kind, SharedCause{main->kind, {}, row}).first->second;
    cause.totals.add(*row);
    if (row->gain_core_hours() > cause.example->gain_core_hours()) cause.example = row;
  }
  const auto commonness = [](const SharedCause& cause) {
    return std::tuple(cause.totals.gain > 0, cause.totals.runs, cause.totals.gain);
  };
  for (const auto& [kind, cause] : causes) {
    if (commonness(cause) > commonness(group.commonest)) group.commonest = cause;
    if (cause.totals.gain > group.costliest.totals.gain) group.costliest = cause;
  }
  group.worst.resize(std::min(kMostListed, members.size()));
  const auto loss = [](const RunRow* row) { return -row->core_hours_lost(); };
  std::ranges::partial_sort_copy(members, group.worst, {}, loss, loss);
  return group;
}

}  // namespace

void HourTotals::add(const RunRow& row) {
  *this = {runs + 1, used + row.core_hours(), lost + row.core_hours_lost(), gain + row.gain_core_hours()};
}

HourTotals HourTotals::of(std::span<const RunRow> rows) {
  HourTotals totals;
  for (const RunRow& row : rows) totals.add(row);
  return totals;
}

std::string_view field_of(const RunRow& row, std::string_view field) {
  if (field == "user") return row.user;
  if (field == "account") return row.account;
  if (field == "program") return row.program;
  if (field == "job") return row.job;
  const RunCause* const cause = row.main_cause();
  return cause != nullptr ? cause->kind : std::string_view();
}

std::vector<RunGroup> groups_by(std::span<const RunRow> rows, std::string_view field) {
  std::map<std::string_view, std::vector<const RunRow*>> members;
  for (const RunRow& row : rows) members[field_of(row, field)].push_back(&row);
  std::vector<RunGroup> groups;
  groups.reserve(members.size());
  for (auto& [name, runs] : members) groups.push_back(group_of(name, runs));
  std::ranges::stable_sort(groups, {}, [](const RunGroup& group) { return -group.totals.lost; });
  return groups;
}

}  // namespace taushim
