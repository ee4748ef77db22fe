#include "tools/render/diff.hpp"

#include <array>
#include <cmath>

#include "core/base/text.hpp"
#include "tools/analysis/comparison.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/report_json.hpp"
#include "tools/render/summary_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

std::string relative_change(double a, double b) {
  return a > 0 ? fmt::format("{:+.1f}%", 100 * (b - a) / a) : "-";
}

std::optional<std::string> values_in_brief(const std::vector<std::string>& values) {
  constexpr std::size_t kMostValues = 3;
  if (values.empty()) return std::nullopt;
  const std::string text =
      fmt::to_string(fmt::join(std::span(values).first(std::min(values.size(), kMostValues)), " | "));
  return values.size() <= kMostValues ? text
                                      : fmt::format("{} | and {} more", text, values.size() - kMostValues);
}

std::string name_of(Scaling::Factor factor) {
  constexpr std::array kNames = {"", "load balance", "communication efficiency", "computation scaling"};
  return kNames.at(static_cast<std::size_t>(factor));
}

void write_heading(Output& out, std::string_view label, const Report& report) {
  const JobSummary& summary = report.survey.summary;
  out.print("{}: {} on {}, in {}\n", label, summary.program.empty() ? "a job" : printable(summary.program),
            counted(static_cast<std::uint64_t>(summary.world_size), "rank"),
            printable(report.run.folder().native()));
  for (const std::string& note : notes_of(report)) out.print("   Note: {}\n", printable(note));
}

void write_totals(Output& out, const JobSummary& a, const JobSummary& b) {
  constexpr std::string_view kRow = "{:<26} {:>9} {:>9} {:>11}\n";
  const auto write_time = [&](std::string_view name, double in_a, double in_b) {
    out.print(kRow, name, readable_seconds(in_a), readable_seconds(in_b), relative_change(in_a, in_b));
  };
  const auto write_efficiency = [&](std::string_view name, double Efficiency::*factor) {
    const long in_a = std::lround(100 * (efficiency_of(a).*factor));
    const long in_b = std::lround(100 * (efficiency_of(b).*factor));
    out.print(kRow, name, fmt::format("{}%", in_a), fmt::format("{}%", in_b),
              fmt::format("{:+} points", in_b - in_a));
  };
  out.write("\n");
  out.print(kRow, "", "A", "B", "change");
  write_time("run time", a.measured().most, b.measured().most);
  write_time("  in MPI, mean", a.mpi().mean_of(a.ranks), b.mpi().mean_of(b.ranks));
  write_time("  outside MPI, mean", a.compute().mean_of(a.ranks), b.compute().mean_of(b.ranks));
  write_efficiency("parallel efficiency", &Efficiency::parallel);
  write_efficiency("  load balance", &Efficiency::load_balance);
  write_efficiency("  communication efficiency", &Efficiency::communication);
  for (const auto& [name, in_a] : metrics_shown_everywhere(a)) {
    const auto in_b = b.metrics.find(name);
    if (in_b == b.metrics.end()) continue;
    out.print(kRow, printable(name), readable_value(in_a.unit, in_a.total()),
              readable_value(in_a.unit, in_b->second.total()),
              relative_change(in_a.total(), in_b->second.total()));
  }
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
  const Place& place = change.b.calls == 0 ? change.a.place : change.b.place;
  const std::string name = CallSite{change.name, place}.brief();
  const bool has_moved = change.a.calls != 0 && change.a.place.line != place.line;
  return has_moved ? fmt::format("{}, was {}", name, change.a.place.where()) : name;
}

void write_changes(Output& out, std::string_view what, const std::vector<UsageChange>& changes,
                   std::size_t top) {
  constexpr std::string_view kRow = "{:>9} {:>9} {:>10} {:>12} {:>12}  {}\n";
  if (changes.empty()) return;
  const auto time = [](const Usage& usage) {
    return usage.calls == 0 ? "-" : (usage.is_estimate ? "~" : "") + readable_seconds(usage.seconds);
  };
  out.write("\n");
  out.print(kRow, "A", "B", "change", "calls in A", "calls in B",
            fmt::format("{} (mean time per rank)", what));
  for (const UsageChange& change : std::span(changes).first(std::min(changes.size(), top))) {
    const double gained = change.seconds_gained();
    out.print(kRow, time(change.a), time(change.b),
              (gained < 0 ? "-" : "+") + readable_seconds(std::abs(gained)), change.a.calls, change.b.calls,
              printable(name_with_places(change)));
  }
  write_more(out, changes.size(), top);
}

void write_pair_changes(Output& out, std::string_view heading, const std::vector<PairChange>& changes,
                        std::size_t top) {
  if (changes.empty()) return;
  out.print("\n{}\n", heading);
  for (const PairChange& change : std::span(changes).first(std::min(changes.size(), top))) {
    out.print("  {}: {} -> {}\n", printable(change.key),
              printable(values_in_brief(change.a).value_or("(none)")),
              printable(values_in_brief(change.b).value_or("(none)")));
  }
  write_more(out, changes.size(), top);
}

Json json_of_usage(const Usage& usage) {
  if (usage.calls == 0) return nullptr;
  Json fields = {{"seconds", usage.seconds},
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
                    {"change_seconds", change.seconds_gained()},
                    {"a", json_of_usage(change.a)},
                    {"b", json_of_usage(change.b)}});
  }
  return list;
}

Json json_of_changes(const std::vector<PairChange>& changes) {
  Json list = Json::array();
  const auto json_of_values = [](const std::vector<std::string>& values) {
    const std::optional<std::string> text = values_in_brief(values);
    return text ? Json(*text) : Json();
  };
  for (const auto& [key, a, b] : changes)
    list.push_back({{"key", key}, {"a", json_of_values(a)}, {"b", json_of_values(b)}});
  return list;
}

}  // namespace

void write_text_diff(Output& out, const Report& a, const Report& b) {
  const Comparison comparison = compare_runs(a.survey, b.survey);
  write_heading(out, "A", a);
  write_heading(out, "B", b);
  write_totals(out, a.survey.summary, b.survey.summary);
  if (comparison.scaling) write_scaling(out, *comparison.scaling);
  write_changes(out, "call", comparison.calls, a.top);
  write_changes(out, "site", comparison.sites, a.top);
  write_changes(out, "timer", comparison.timers, a.top);
  write_pair_changes(out, "Settings that differ", comparison.settings, a.top);
  write_pair_changes(out, "Metadata that differs", comparison.metadata, a.top);
}

void write_json_diff(Output& out, const Report& a, const Report& b) {
  const Comparison comparison = compare_runs(a.survey, b.survey);
  Json scaling;
  if (const auto& found = comparison.scaling) {
    scaling = {{"speedup", found->speedup},
               {"ideal_speedup", found->ideal_speedup},
               {"computation", found->computation},
               {"fell_most", name_of(found->fell_most)}};
  }
  const double before = a.survey.summary.measured().most;
  const Json all = {{"a", facts_of(a)},
                    {"b", facts_of(b)},
                    {"change", before > 0 ? Json(b.survey.summary.measured().most / before - 1) : Json()},
                    {"scaling", scaling},
                    {"calls", json_of_changes(comparison.calls)},
                    {"sites", json_of_changes(comparison.sites)},
                    {"timers", json_of_changes(comparison.timers)},
                    {"settings", json_of_changes(comparison.settings)},
                    {"metadata", json_of_changes(comparison.metadata)}};
  out.print("{}\n", all.dump(2, ' ', true, Json::error_handler_t::replace));
}

std::optional<std::string> regression(const JobSummary& a, const JobSummary& b, double tolerance) {
  // A job that died early would pass for a quick one.
  if (!a.complete() || !b.complete())
    return fmt::format("{} is incomplete, so the run times cannot be compared", a.complete() ? "B" : "A");
  if (b.measured().most <= a.measured().most * (1 + tolerance)) return std::nullopt;
  return fmt::format("B ran {} and A {}: {} is over the limit of {:g}%", readable_seconds(b.measured().most),
                     readable_seconds(a.measured().most),
                     relative_change(a.measured().most, b.measured().most), 100 * tolerance);
}

}  // namespace taushim
