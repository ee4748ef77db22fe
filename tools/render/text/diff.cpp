#include "tools/render/text/diff.hpp"

#include <array>
#include <cmath>

#include "core/base/text.hpp"
#include "tools/analysis/compare/comparison.hpp"
#include "tools/render/list_formats.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string percent_change(double share) { return fmt::format("{:+.1f}%", 100 * share); }

std::string interval_text(const Change& change) {
  return fmt::format("{} to {}", percent_change(change.least()), percent_change(change.most()));
}

// The text after a change that has a margin: "+/- 1.2%", and a star if the change is beyond the noise.
std::string margin_text(const Change& change, const std::string& margin) {
  return !change.margin ? "" : fmt::format("+/- {}{}", margin, change.is_within_noise() ? "" : " *");
}

std::string name_of(FindingChange::Fate fate) {
  constexpr std::array kNames = {"gone", "new", "stays", "unclear"};
  return kNames.at(static_cast<std::size_t>(fate));
}

std::optional<std::string> values_in_brief(const std::vector<std::string>& values) {
  constexpr std::size_t kMostValues = 3;
  if (values.empty()) return std::nullopt;
  const std::string text = fmt::to_string(fmt::join(first_of(values, kMostValues), " | "));
  return values.size() <= kMostValues ? text
                                      : fmt::format("{} | and {} more", text, values.size() - kMostValues);
}

std::string name_of(Scaling::Factor factor) {
  constexpr std::array kNames = {"", "load balance", "communication efficiency", "computation scaling"};
  return kNames.at(static_cast<std::size_t>(factor));
}

void write_heading(Output& out, std::string_view label, const RepeatedRuns& runs) {
  const JobSummary& summary = runs.front().summary;
  out.print("{}: {} on {}, in {}{}\n", label, summary.program.empty() ? "a job" : printable(summary.program),
            counted(static_cast<std::uint64_t>(summary.world_size), "rank"),
            printable(runs.front().folder.native()),
            runs.size() == 1 ? "" : " and " + counted(runs.size() - 1, "repeat"));
  std::set<std::string> said;
  for (const RunFigures& run : runs) {
    for (const std::string& note : run.notes) {
      const bool is_shared =
          std::ranges::all_of(runs, [&](auto& each) { return std::ranges::count(each.notes, note) != 0; });
      if (said.insert(note).second)
        out.print("   Note: {}\n", printable(is_shared ? note : run.folder.native() + ": " + note));
    }
    if (run.summary.program != summary.program)
      out.print("   Note: {} is of another program, {}\n", printable(run.folder.native()),
                printable(run.summary.program));
  }
}

// The run's time misleads if work has only moved across MPI_Init or MPI_Finalize. The verdict then goes by
// the wall time.
const FigureChange& figure_to_judge(const Comparison& comparison) {
  if (!comparison.wall_seconds) return comparison.seconds;
  const auto change = [](const FigureChange& figure) { return figure.b.mean() - figure.a.mean(); };
  const double outside_run = std::abs(change(*comparison.wall_seconds) - change(comparison.seconds));
  return outside_run > std::max(0.5, 0.05 * comparison.wall_seconds->a.mean()) ? *comparison.wall_seconds
                                                                               : comparison.seconds;
}

void write_verdict(Output& out, const FigureChange& seconds) {
  const std::optional<Change> change = relative_difference(seconds.a, seconds.b);
  if (!change) return;
  const std::string size =
      fmt::format("{:.1f}% {} {}", 100 * std::abs(change->value), change->value < 0 ? "less" : "more",
                  seconds.name == "seconds" ? "time" : "wall time");
  if (!change->margin) {
    out.print(
        "\nB took {} than A. Single runs cannot tell that from noise; --before and --after take repeats.\n",
        size);
    return;
  }
  out.print("\nB took {} than A, which is {} the noise: the change is {}, with 98% confidence.\n", size,
            change->is_within_noise() ? "within" : "beyond", interval_text(*change));
  out.write("Figures are means over the runs, and * marks a change beyond its 98% interval.\n");
}

std::vector<std::string> total_row(const std::string& name, const Repeats& a, const Repeats& b,
                                   Unit unit = Unit::seconds) {
  const std::optional<Change> change = relative_difference(a, b);
  return {name, readable_value(unit, a.mean()), readable_value(unit, b.mean()),
          change ? percent_change(change->value) : "-",
          change ? margin_text(*change, fmt::format("{:.1f}%", 100 * change->margin.value_or(0))) : ""};
}

std::string indented_factor(const std::string& name) {
  if (name == "load_balance") return "  load balance";
  if (name == "communication") return "  communication efficiency";
  if (name == "serialisation" || name == "transfer") return "    " + name;
  return (name == "threads" ? "thread" : label_of_key(name)) + " efficiency";
}

void write_totals(Output& out, const RepeatedRuns& a, const RepeatedRuns& b, const Comparison& comparison) {
  TextRows rows = {{"", "A", "B", "change"},
                   total_row("run time", comparison.seconds.a, comparison.seconds.b)};
  if (const auto& wall = comparison.wall_seconds)
    rows.insert(rows.begin() + 1, total_row("wall time", wall->a, wall->b));
  const auto add_mean = [&](const std::string& name, Spread (JobSummary::*part)() const) {
    const auto mean = [&](const RunFigures& run) { return (run.summary.*part)().mean_of(run.summary.ranks); };
    rows.push_back(total_row(name, repeats_of(a, mean), repeats_of(b, mean)));
  };
  add_mean("  in MPI, mean", &JobSummary::mpi);
  add_mean("  outside MPI, mean", &JobSummary::compute);
  if (!comparison.budget.empty()) rows.push_back({"budget, mean per rank"});
  for (const auto& [name, in_a, in_b] : comparison.budget) {
    if (name == "device_wait" && in_a.mean() + in_b.mean() == 0) continue;
    const Change change = difference(in_a, in_b);
    rows.push_back({"  " + label_of_key(name), readable_seconds(in_a.mean()), readable_seconds(in_b.mean()),
                    signed_seconds(change.value),
                    margin_text(change, readable_seconds(change.margin.value_or(0)))});
  }
  for (const auto& [name, each_a, each_b] : comparison.efficiency) {
    const long in_a = std::lround(100 * each_a.mean());
    const long in_b = std::lround(100 * each_b.mean());
    const Change change = difference(each_a, each_b);
    rows.push_back({indented_factor(name), fmt::format("{}%", in_a), fmt::format("{}%", in_b),
                    fmt::format("{:+} points", in_b - in_a),
                    margin_text(change, fmt::format("{:.1f}", 100 * change.margin.value_or(0)))});
  }
  for (const auto& metric : a.front().summary.metrics) {
    const std::string& name = metric.first;
    const bool is_shown = metrics::shown(name) == Shown::everywhere || name == metrics::kPeakMemoryBytes.name;
    const auto has_it = [&](const RunFigures& run) { return run.summary.metrics.contains(name); };
    if (!is_shown || !std::ranges::all_of(a, has_it) || !std::ranges::all_of(b, has_it)) continue;
    const auto total = [&](const RunFigures& run) { return run.summary.metrics.at(name).total(); };
    rows.push_back(total_row(name, repeats_of(a, total), repeats_of(b, total), metric.second.unit));
  }
  out.write("\n");
  write_columns(out, rows, "<>>><");
}

void write_finding_changes(Output& out, const Comparison& comparison) {
  if (comparison.findings.empty()) return;
  TextRows rows = {{"", "A", "B", "finding (mean time per rank)"}};
  for (const FindingChange& change : comparison.findings) {
    const auto time = [&](std::size_t side, const Repeats& all) -> std::string {
      const std::size_t runs = change.runs.at(side);
      if (runs == 0) return "-";
      return readable_seconds(change.seconds.at(side)) +
             (runs == all.values.size() ? "" : fmt::format(" in {} of {}", runs, all.values.size()));
    };
    const CallSite& site = change.finding.site;
    const std::string where =
        site.function.empty() ? site.place.caller.empty() ? "" : site.place.brief() : site.brief();
    rows.push_back({name_of(change.fate), time(0, comparison.seconds.a), time(1, comparison.seconds.b),
                    change.finding.kind + (where.empty() ? "" : ": " + where)});
  }
  out.write("\n");
  write_columns(out, rows, "<>><");
}

void write_scaling(Output& out, const Scaling& scaling) {
  out.print("\nSpeed-up {:.2f} on {:.3g} times the ranks: {} of the ideal, if the problem is the same.\n",
            scaling.speedup, scaling.ideal_speedup, readable_share(scaling.speedup / scaling.ideal_speedup));
  out.print("Computation scaling, A's total time outside MPI over B's, is {}. {}.\n",
            readable_share(scaling.computation),
            scaling.fell_most == Scaling::Factor::none
                ? "No efficiency fell"
                : capitalized(name_of(scaling.fell_most)) + " fell the most");
}

std::string name_with_places(const UsageChange& change) {
  const Place& place = change.b.empty() ? change.a.place : change.b.place;
  const std::string name = CallSite{change.name, place}.brief();
  const bool has_moved = !change.a.empty() && change.a.place.line != place.line;
  return has_moved ? fmt::format("{}, was {}", name, change.a.place.where()) : name;
}

void write_changes(Output& out, std::string_view what, const std::vector<UsageChange>& changes,
                   std::size_t top) {
  if (changes.empty()) return;
  const auto time = [](const Usage& usage) {
    return usage.empty() ? "-" : (usage.is_estimate ? "~" : "") + readable_seconds(usage.seconds.mean());
  };
  TextRows rows = {
      {"A", "B", "change", "", "calls in A", "calls in B", fmt::format("{} (mean time per rank)", what)}};
  for (const UsageChange& change : first_of(changes, top)) {
    rows.push_back({time(change.a), time(change.b), signed_seconds(change.seconds.value),
                    margin_text(change.seconds, readable_seconds(change.seconds.margin.value_or(0))),
                    std::to_string(change.a.calls), std::to_string(change.b.calls),
                    name_with_places(change)});
  }
  std::string alignment = ">>><>><";
  const auto remove_column = [&](std::ptrdiff_t column) {
    for (auto& row : rows) row.erase(row.begin() + column);
    alignment.erase(alignment.begin() + column);
  };
  if (changes[0].a.calls + changes[0].b.calls == 0) {
    remove_column(5);
    remove_column(4);
  }
  if (!changes[0].seconds.margin) remove_column(3);
  out.write("\n");
  write_columns(out, rows, alignment);
  write_more(out, changes.size(), top);
}

void write_pair_changes(Output& out, std::string_view heading, const std::vector<PairChange>& changes,
                        std::size_t top) {
  if (changes.empty()) return;
  out.print("\n{}\n", heading);
  for (const PairChange& change : first_of(changes, top)) {
    out.print("  {}: {} -> {}\n", printable(change.key),
              printable(values_in_brief(change.a).value_or("(none)")),
              printable(values_in_brief(change.b).value_or("(none)")));
  }
  write_more(out, changes.size(), top);
}

Json json_of_interval(const Change& change) {
  return change.margin ? Json::array({change.least(), change.most()}) : Json();
}

Json json_of_changes(const std::vector<FigureChange>& changes) {
  Json figures = Json::object();
  for (const auto& [name, a, b] : changes) {
    const Change change = difference(a, b);
    figures[name] = {{"a", a.mean()},
                     {"b", b.mean()},
                     {"change", change.value},
                     {"change_interval", json_of_interval(change)}};
  }
  return figures;
}

Json json_of_changes(const std::vector<FindingChange>& changes) {
  Json list = Json::array();
  for (const FindingChange& change : changes) {
    const auto side = [&](std::size_t i) {
      return change.runs.at(i) == 0 ? Json()
                                    : Json{{"runs", change.runs.at(i)}, {"seconds", change.seconds.at(i)}};
    };
    const auto& [function, place] = change.finding.site;
    list.push_back({{"fate", name_of(change.fate)},
                    {"kind", change.finding.kind},
                    {"text", change.finding.text},
                    {"function", function},
                    {"caller", place.caller},
                    {"file", place.file},
                    {"line", place.line},
                    {"a", side(0)},
                    {"b", side(1)}});
  }
  return list;
}

Json json_of_side(const RepeatedRuns& runs) {
  Json side = Json::parse(runs.front().facts);
  side["seconds"] = repeats_of(runs, &RunFigures::seconds).mean();
  if (std::ranges::all_of(runs, [](const RunFigures& run) { return run.summary.wall_seconds().has_value(); }))
    side["wall_seconds"] =
        repeats_of(runs, [](const RunFigures& run) { return run.summary.wall_seconds().value_or(0); }).mean();
  for (const RunFigures& run : runs) {
    side["runs"].push_back({{"run", run.folder.native()}, {"seconds", run.seconds()}});
    if (!run.summary.complete()) side["complete"] = false;
  }
  return side;
}

Json json_of_usage(const Usage& usage) {
  if (usage.empty()) return nullptr;
  if (usage.calls == 0) return {{"seconds", usage.seconds.mean()}};
  Json fields = {{"seconds", usage.seconds.mean()},
                 {"calls", usage.calls},
                 {"bytes_sent", usage.bytes_sent},
                 {"estimated", usage.is_estimate}};
  const Place& place = usage.place;
  if (!place.caller.empty())
    fields.update({{"caller", place.caller}, {"file", place.file}, {"line", place.line}});
  return fields;
}

Json json_of_changes(const std::vector<UsageChange>& changes) {
  Json list = Json::array();
  for (const UsageChange& change : changes) {
    list.push_back({{"name", change.name},
                    {"change_seconds", change.seconds.value},
                    {"change_interval", json_of_interval(change.seconds)},
                    {"a", json_of_usage(change.a)},
                    {"b", json_of_usage(change.b)}});
  }
  return list;
}

Json json_of_changes(const std::vector<PairChange>& changes) {
  Json list = Json::array();
  for (const auto& [key, a, b] : changes)
    list.push_back(
        {{"key", key}, {"a", json_or_null(values_in_brief(a))}, {"b", json_or_null(values_in_brief(b))}});
  return list;
}

}  // namespace

void write_text_diff(Output& out, const RepeatedRuns& a, const RepeatedRuns& b, std::size_t top) {
  const Comparison comparison = compare_runs(a, b);
  write_heading(out, "A", a);
  write_heading(out, "B", b);
  write_verdict(out, figure_to_judge(comparison));
  write_totals(out, a, b, comparison);
  if (comparison.scaling) write_scaling(out, *comparison.scaling);
  write_finding_changes(out, comparison);
  write_changes(out, "function outside MPI", comparison.functions, top);
  write_changes(out, "call", comparison.calls, top);
  write_changes(out, "site", comparison.sites, top);
  write_changes(out, "path", comparison.paths, top);
  write_changes(out, "timer", comparison.timers, top);
  write_pair_changes(out, "Settings that differ", comparison.settings, top);
  write_pair_changes(out, "Metadata that differs", comparison.metadata, top);
}

void write_json_diff(Output& out, const RepeatedRuns& a, const RepeatedRuns& b) {
  const Comparison comparison = compare_runs(a, b);
  Json scaling;
  if (const auto& found = comparison.scaling) {
    scaling = {{"speedup", found->speedup},
               {"ideal_speedup", found->ideal_speedup},
               {"computation", found->computation},
               {"fell_most", name_of(found->fell_most)}};
  }
  const std::optional<Change> change = relative_difference(comparison.seconds.a, comparison.seconds.b);
  const Json all = {{"a", json_of_side(a)},
                    {"b", json_of_side(b)},
                    {"change", change ? Json(change->value) : Json()},
                    {"change_interval", json_of_interval(change.value_or(Change()))},
                    {"scaling", scaling},
                    {"budget", json_of_changes(comparison.budget)},
                    {"efficiency", json_of_changes(comparison.efficiency)},
                    {"findings", json_of_changes(comparison.findings)},
                    {"functions", json_of_changes(comparison.functions)},
                    {"paths", json_of_changes(comparison.paths)},
                    {"calls", json_of_changes(comparison.calls)},
                    {"sites", json_of_changes(comparison.sites)},
                    {"timers", json_of_changes(comparison.timers)},
                    {"settings", json_of_changes(comparison.settings)},
                    {"metadata", json_of_changes(comparison.metadata)}};
  out.print("{}\n", json_text(all, 2));
}

std::optional<std::string> regression(const RepeatedRuns& a, const RepeatedRuns& b, double tolerance) {
  // A job that died early would pass for a quick one.
  for (const RepeatedRuns* side : {&a, &b}) {
    if (std::ranges::any_of(*side, [](const RunFigures& run) { return !run.summary.complete(); }))
      return fmt::format("{} is incomplete, so the run times cannot be compared", side == &a ? "A" : "B");
  }
  const Repeats in_a = repeats_of(a, &RunFigures::seconds);
  const Repeats in_b = repeats_of(b, &RunFigures::seconds);
  const std::optional<Change> change = relative_difference(in_a, in_b);
  if (!change)
    return in_b.mean() > 0 ? std::optional("A took no time, so B is over any limit") : std::nullopt;
  if (in_b.mean() <= in_a.mean() * (1 + tolerance + change->margin.value_or(0))) return std::nullopt;
  return fmt::format("B ran {} and A {}: {}{} is over the limit of {:g}%", readable_seconds(in_b.mean()),
                     readable_seconds(in_a.mean()), percent_change(change->value),
                     change->margin ? fmt::format(" ({})", interval_text(*change)) : "", 100 * tolerance);
}

}  // namespace taushim
