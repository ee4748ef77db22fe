#include "tools/analysis/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

// Sums what a side's runs have under each key.
template <class Key>
class UsageTable {
 public:
  explicit UsageTable(std::size_t runs) : runs_(runs) {}

  void add(std::size_t run, const Key& key, double seconds, const Usage& counts) {
    Usage& usage = rows_[key];
    usage.seconds.values.resize(runs_);
    usage.seconds.values[run] += seconds;
    usage.calls += counts.calls;
    usage.bytes_sent += counts.bytes_sent;
    usage.is_estimate |= counts.is_estimate;
  }

  std::map<Key, Usage> take_means() {
    for (auto& [key, usage] : rows_) {
      usage.calls = (usage.calls + runs_ - 1) / runs_;
      usage.bytes_sent /= runs_;
    }
    return std::move(rows_);
  }

 private:
  std::size_t runs_;
  std::map<Key, Usage> rows_;
};

using AddUsage = std::function<void(const std::string& name, double seconds_per_rank, const Usage& counts)>;
using ListUsage = void (*)(const JobSummary&, const AddUsage&);

Usage counts_of(const CallTotals& totals) {
  return {{}, totals.calls, totals.bytes_sent, totals.time_is_estimated};
}

void list_calls(const JobSummary& summary, const AddUsage& add) {
  for (const auto& [name, totals] : summary.calls)
    add(name, totals.seconds.mean_of(summary.ranks), counts_of(totals));
}

void list_timers(const JobSummary& summary, const AddUsage& add) {
  for (const auto& [name, totals] : summary.timers)
    add(name, totals.exclusive.mean_of(summary.ranks), {.calls = totals.calls});
}

void list_functions(const JobSummary& summary, const AddUsage& add) {
  for (const auto& [name, seconds] : function_seconds(summary)) add(name, seconds, {});
}

// Paths are matched by the callers' names alone, since an edit moves their lines.
void list_paths(const JobSummary& summary, const AddUsage& add) {
  for (const auto& [site, detail] : summary.details) {
    for (const auto& [path, totals] : detail.paths) {
      std::string name;
      for (const PathStep& step : path) name.append(without_parameters(step.place.caller)).append(" > ");
      add(name + site.function, totals.seconds / summary.ranks,
          {.calls = totals.calls, .is_estimate = totals.is_estimate});
    }
  }
}

bool knows_callers(const RunFigures& run) {
  for (const auto& [site, detail] : run.summary.details) {
    if (std::ranges::any_of(detail.paths, [](const auto& path) { return path.first.size() > 1; }))
      return true;
  }
  return false;
}

std::vector<UsageChange> largest_first(std::vector<UsageChange> changes, const RepeatedRuns& a,
                                       const RepeatedRuns& b) {
  const auto in_each_run = [](const Usage& usage, const RepeatedRuns& runs) {
    return usage.empty() ? Repeats{std::vector<double>(runs.size())} : usage.seconds;
  };
  for (UsageChange& change : changes)
    change.seconds = difference(in_each_run(change.a, a), in_each_run(change.b, b));
  std::stable_sort(changes.begin(), changes.end(),
                   [](auto& x, auto& y) { return std::abs(x.seconds.value) > std::abs(y.seconds.value); });
  return changes;
}

std::vector<UsageChange> compare_by_name(const RepeatedRuns& a, const RepeatedRuns& b, ListUsage list) {
  std::map<std::string, UsageChange> by_name;
  for (const std::size_t side : {0, 1}) {
    const RepeatedRuns& runs = side == 0 ? a : b;
    UsageTable<std::string> table(runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      list(runs[run].summary, [&](const std::string& name, double seconds, const Usage& counts) {
        table.add(run, name, seconds, counts);
      });
    }
    for (auto& [name, usage] : table.take_means())
      (side == 0 ? by_name[name].a : by_name[name].b) = std::move(usage);
  }
  std::vector<UsageChange> changes;
  changes.reserve(by_name.size());
  for (const auto& [name, change] : by_name) changes.push_back({name, change.a, change.b});
  return largest_first(std::move(changes), a, b);
}

bool comes_before(const Usage& x, const Usage& y) {
  // Addresses in hexadecimal are in order once their lengths are.
  return std::tuple(x.place.line, x.place.address.size(), x.place.address) <
         std::tuple(y.place.line, y.place.address.size(), y.place.address);
}

// An edit moves lines, so a caller's calls of one function pair in order. If their number has changed, those
// that stayed on their line pair first.
void pair_sites(const std::string& function, std::vector<Usage> a, std::vector<Usage> b,
                std::vector<UsageChange>& changes) {
  std::sort(a.begin(), a.end(), comes_before);
  std::sort(b.begin(), b.end(), comes_before);
  if (a.size() != b.size()) {
    std::erase_if(a, [&](const Usage& old) {
      const auto [same, past] = std::equal_range(b.begin(), b.end(), old, comes_before);
      if (same == past) return false;
      changes.push_back({function, old, *same});
      b.erase(same);
      return true;
    });
  }
  const bool in_order = a.size() == b.size();
  for (std::size_t i = 0; i < a.size(); ++i) changes.push_back({function, a[i], in_order ? b[i] : Usage()});
  for (std::size_t i = 0; !in_order && i < b.size(); ++i) changes.push_back({function, {}, b[i]});
}

std::vector<UsageChange> compare_sites(const RepeatedRuns& a, const RepeatedRuns& b) {
  // Sites are grouped by function and caller. The file is left out, since the second version is often a copy.
  std::map<std::pair<std::string, std::string>, std::array<std::vector<Usage>, 2>> groups;
  for (const std::size_t side : {0, 1}) {
    const RepeatedRuns& runs = side == 0 ? a : b;
    UsageTable<CallSite> table(runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const JobSummary& summary = runs[run].summary;
      for (const auto& [site, totals] : summary.sites)
        table.add(run, site, totals.seconds.mean_of(summary.ranks), counts_of(totals));
    }
    for (auto& [site, usage] : table.take_means()) {
      usage.place = site.place;
      groups[{site.function, std::string(without_parameters(site.place.caller))}][side].push_back(
          std::move(usage));
    }
  }
  std::vector<UsageChange> changes;
  for (auto& [key, sides] : groups) pair_sites(key.first, std::move(sides[0]), std::move(sides[1]), changes);
  return largest_first(std::move(changes), a, b);
}

std::vector<FigureChange> compare_figures(const RepeatedRuns& a, const RepeatedRuns& b,
                                          NamedFigures RunFigures::*list) {
  std::vector<FigureChange> changes;
  for (const auto& [name, value] : a.front().*list) {
    FigureChange change{name, repeats_of(a, list, name), repeats_of(b, list, name)};
    if (!change.a.values.empty() && !change.b.values.empty()) changes.push_back(std::move(change));
  }
  return changes;
}

void divide_by_ranks(Repeats& repeats, const RepeatedRuns& runs) {
  for (std::size_t run = 0; run < runs.size(); ++run) repeats.values[run] /= runs[run].summary.ranks;
}

FindingChange::Fate fate_of(const FindingChange& change, const RepeatedRuns& a, const RepeatedRuns& b) {
  using Fate = FindingChange::Fate;
  const auto is_whole = [](const RunFigures& run) { return run.summary.complete(); };
  const bool is_in_a = 2 * change.runs[0] > a.size();
  const bool is_in_b = 2 * change.runs[1] > b.size();
  if (is_in_a && is_in_b) return Fate::stays;
  // A job that died early may lack a finding only because it never got that far.
  if (is_in_a && change.runs[1] == 0 && std::ranges::all_of(b, is_whole)) return Fate::gone;
  return is_in_b && change.runs[0] == 0 && std::ranges::all_of(a, is_whole) ? Fate::added : Fate::unclear;
}

// Findings are matched by kind and caller, since an edit moves lines and may put another call in the same
// place.
std::vector<FindingChange> compare_findings(const RepeatedRuns& a, const RepeatedRuns& b) {
  using Key = std::pair<std::string, std::string>;
  std::map<Key, FindingChange> by_key;
  for (const std::size_t side : {0, 1}) {
    for (const RunFigures& run : side == 0 ? a : b) {
      std::set<Key> seen;
      for (const NamedFinding& finding : run.findings) {
        const Key key(finding.kind, without_parameters(finding.site.place.caller));
        FindingChange& change = by_key[key];
        if (seen.insert(key).second && change.runs.at(side)++ == 0) change.finding = finding;
        change.seconds.at(side) += finding.seconds / run.summary.ranks;
      }
    }
  }
  std::vector<FindingChange> changes;
  changes.reserve(by_key.size());
  for (auto& [key, change] : by_key) {
    for (const std::size_t side : {0, 1})
      change.seconds.at(side) /= std::max(1.0, static_cast<double>(change.runs.at(side)));
    change.fate = fate_of(change, a, b);
    changes.push_back(std::move(change));
  }
  std::stable_sort(changes.begin(), changes.end(), [](auto& x, auto& y) {
    return std::pair(x.fate, -x.seconds[0] - x.seconds[1]) < std::pair(y.fate, -y.seconds[0] - y.seconds[1]);
  });
  return changes;
}

std::vector<std::string> distinct(const MetadataView::RanksByValue& values) {
  std::vector<std::string> list;
  list.reserve(values.size());
  for (const auto& [value, ranks] : values) list.push_back(value);
  return list;
}

void compare_metadata(const MetadataView& a, const MetadataView& b, Comparison& comparison) {
  std::set<std::string> keys;
  for (const MetadataView* view : {&a, &b}) {
    for (const auto& [key, values] : view->keys()) keys.insert(key);
  }
  for (const std::string& key : keys) {
    const auto& in_a = a.values_of(key);
    const auto& in_b = b.values_of(key);
    if (always_differs(key) || std::equal(in_a.begin(), in_a.end(), in_b.begin(), in_b.end(),
                                          [](auto& x, auto& y) { return x.first == y.first; }))
      continue;
    const bool is_setting =
        key.starts_with("TAU_") || key.starts_with("TAUSHIM_") || key == "PROFILEDIR" || key == "TRACEDIR";
    (is_setting ? comparison.settings : comparison.metadata).push_back({key, distinct(in_a), distinct(in_b)});
  }
  // Keys that both sides have come first, since TAU's runs and ours each have dozens that the other lacks.
  for (auto* changes : {&comparison.settings, &comparison.metadata}) {
    std::stable_partition(changes->begin(), changes->end(),
                          [](const PairChange& change) { return !change.a.empty() && !change.b.empty(); });
  }
}

double ratio_of(double part, double whole) { return whole > 0 ? part / whole : 1; }

Scaling scaling_of(const RepeatedRuns& a, const RepeatedRuns& b) {
  const auto a_over_b = [&](const std::function<double(const RunFigures&)>& figure) {
    return ratio_of(repeats_of(a, figure).mean(), repeats_of(b, figure).mean());
  };
  const auto kept_of = [&](std::string_view factor) {
    return ratio_of(repeats_of(b, &RunFigures::efficiency, factor).mean(),
                    repeats_of(a, &RunFigures::efficiency, factor).mean());
  };
  Scaling scaling{a_over_b(&RunFigures::seconds),
                  ratio_of(b.front().summary.world_size, a.front().summary.world_size),
                  a_over_b([](const RunFigures& run) {
                    return run.summary.compute().mean_of(run.summary.ranks) * run.summary.world_size;
                  })};
  // The three factors multiply to the speed-up over the ideal one.
  const std::array<std::pair<double, Scaling::Factor>, 3> factors = {
      {{kept_of("load_balance"), Scaling::Factor::load_balance},
       {kept_of("communication"), Scaling::Factor::communication},
       {scaling.computation, Scaling::Factor::computation}}};
  const auto& [least, factor] = *std::min_element(factors.begin(), factors.end());
  if (least < 0.99) scaling.fell_most = factor;
  return scaling;
}

void check_sizes(const RepeatedRuns& runs) {
  const RunFigures& first = runs.front();
  for (const RunFigures& run : runs) {
    if (run.summary.world_size == first.summary.world_size) continue;
    throw std::runtime_error(fmt::format(
        "{} has {} and {} has {}, so they are no repeats; `taushim scaling` compares sizes",
        first.folder.native(), counted(static_cast<std::uint64_t>(first.summary.world_size), "rank"),
        run.folder.native(), run.summary.world_size));
  }
}

}  // namespace

Comparison compare_runs(const RepeatedRuns& a, const RepeatedRuns& b) {
  check_sizes(a);
  check_sizes(b);
  const auto all_runs = [&](bool (*has)(const RunFigures&)) {
    return std::ranges::all_of(a, has) && std::ranges::all_of(b, has);
  };
  Comparison comparison{
      .seconds = {"seconds", repeats_of(a, &RunFigures::seconds), repeats_of(b, &RunFigures::seconds)},
      .budget = compare_figures(a, b, &RunFigures::budget),
      .efficiency = compare_figures(a, b, &RunFigures::efficiency),
      .findings = compare_findings(a, b),
      .calls = compare_by_name(a, b, list_calls),
      .timers = compare_by_name(a, b, list_timers)};
  if (all_runs([](const RunFigures& run) { return run.summary.wall_seconds().has_value(); })) {
    const auto wall = [](const RunFigures& run) { return run.summary.wall_seconds().value_or(0); };
    comparison.wall_seconds = {"wall_seconds", repeats_of(a, wall), repeats_of(b, wall)};
  }
  for (FigureChange& part : comparison.budget) {
    divide_by_ranks(part.a, a);
    divide_by_ranks(part.b, b);
  }
  if (all_runs([](const RunFigures& run) { return run.summary.knows_places(); }))
    comparison.sites = compare_sites(a, b);
  if (all_runs(knows_callers)) comparison.paths = compare_by_name(a, b, list_paths);
  if (all_runs([](const RunFigures& run) { return !run.summary.functions.empty(); }))
    comparison.functions = compare_by_name(a, b, list_functions);
  compare_metadata(a.front().metadata, b.front().metadata, comparison);
  if (a.front().summary.world_size != b.front().summary.world_size) comparison.scaling = scaling_of(a, b);
  return comparison;
}

std::optional<double> parse_percentage(std::string_view text) {
  text = trim(text);
  if (text.ends_with('%')) text = trim(text.substr(0, text.size() - 1));
  double percentage = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), percentage);
  const bool is_valid =
      error == std::errc() && end == text.end() && std::isfinite(percentage) && percentage >= 0;
  return is_valid ? std::optional(percentage / 100) : std::nullopt;
}

}  // namespace taushim
