#include <algorithm>

#include "core/base/text.hpp"
#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/render/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/tables.hpp"
#include "tools/render/text/places_text.hpp"
#include "tools/render/text/summary_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

void write_findings(Output& out, const Report& report) {
  const JobSummary& summary = report.survey.summary;
  out.print("\n{}\n", printable(verdict_text(report.diagnosis, summary)));
  int number = 0;
  for (const Finding& finding : report.diagnosis.findings) {
    const FindingText words = text_of(finding, summary, report.diagnosis.budget);
    out.print("{}. {}\n   {}: {}\n", ++number, printable(words.text),
              finding.is_estimate ? "Estimate" : "Evidence", printable(words.evidence));
    const std::string path = brief_path(finding.path, finding.step - std::min<std::size_t>(finding.step, 1));
    if (path.find(" > ") != std::string::npos) out.print("   Path: {}\n", printable(path));
    out.print("   Next: {}\n", printable(words.next_step));
    if (!words.gain.empty()) out.print("   Gain: {}.\n", words.gain);
  }
}

void write_critical_path(Output& out, const Report& report) {
  constexpr std::size_t kUsualSteps = 5;
  const std::vector<CriticalStep>& steps = report.waits.critical_path;
  if (steps.empty() || report.survey.summary.ranks == 1) return;
  // With sessions, ranks begin at different times, so the path may be longer than any rank's run.
  double length = 0;
  for (const CriticalStep& step : steps) length += step.seconds;
  length = std::max(length, report.survey.summary.measured().most);
  out.write("\nThe critical path, which decides the length of the run\nof run      time  rank  what\n");
  for (const CriticalStep& step : first_of(steps, std::min(report.top, kUsualSteps))) {
    out.print("{:5.1f}% {:>9} {:>5}  {} {}\n", percent(step.seconds, length), readable_seconds(step.seconds),
              step.rank, step.in_mpi ? "in" : "computing before",
              printable(report.survey.index.site(step.site).where()));
  }
}

void write_waits(Output& out, const Report& report) {
  const Survey& survey = report.survey;
  const std::vector<WaitGroup> groups = group_waits(report.waits.waits, survey.summary);
  if (groups.empty()) return;
  out.print(
      "\nWaiting, {}\nof run     total  kind            who waits where, and for whom\n",
      report.waits.is_estimate ? "estimated from the profile (TAU_TRACE=1 measures it)" : "from the trace");
  for (const WaitGroup& group : first_of(groups, report.top)) {
    const std::string cause = describe(group.cause, survey.index);
    out.print("{:5.1f}% {:>9}  {:<14}  {} in {} for {}{}{}{}\n",
              percent(group.seconds, report.diagnosis.budget.total()), readable_total(group.seconds),
              name_of(group.kind), name_ranks(group.ranks), printable(survey.index.site(group.site).where()),
              name_late_rank(group.late_rank),
              group.seconds_for_late_rank < 0.995 * group.seconds
                  ? fmt::format(" ({})", readable_share(group.seconds_for_late_rank / group.seconds))
                  : "",
              cause.empty() ? "" : ", " + printable(cause),
              group.root_rank == kUnknownRank || group.root_rank == group.late_rank
                  ? ""
                  : fmt::format(", and so for rank {}", group.root_rank));
  }
  write_more(out, groups.size(), report.top);
}

// The list of callers is left out if it would only repeat the list of sites.
void write_callers(Output& out, const JobSummary& summary, std::size_t top) {
  const std::vector<CallerTotals> callers = callers_of(summary);
  const auto shown = first_of(callers, top);
  const auto is_outside_site = [](const CallerTotals& caller) {
    return caller.step + 1 < caller.path->size();
  };
  if (std::ranges::none_of(shown, is_outside_site)) return;
  out.write("\nof run      mean        calls  call, under the routine that is behind it\n");
  for (const CallerTotals& caller : shown) {
    out.print("{:5.1f}% {:>9} {:>12}  {} in {}\n", percent(caller.totals.seconds, summary.share_base),
              readable_seconds(caller.totals.seconds / summary.ranks), caller.totals.calls,
              printable(caller.site.function), printable(brief_path(*caller.path, caller.step)));
  }
  write_more(out, callers.size(), top);
}

void write_files(Output& out, const Survey& survey, std::size_t top) {
  constexpr std::size_t kUsualFiles = 5;
  const auto& files = survey.files.by_path;
  if (percent(survey.summary.spread_of(metrics::kIoSeconds).sum, survey.summary.share_base) < 0.1 ||
      files.empty())
    return;
  const std::size_t rows = std::min(top, std::max(kUsualFiles, top / 4));
  out.write("\nof run     total       read    written  file, outside MPI\n");
  for (const auto* entry : costliest(files, rows)) {
    const auto& [path, file] = *entry;
    out.print("{:5.1f}% {:>9} {:>10} {:>10}  {}\n", percent(file.seconds, survey.summary.share_base),
              readable_total(file.seconds), readable_bytes(file.bytes_read),
              readable_bytes(file.bytes_written), printable(name_of_file(path)));
  }
  if (files.size() > rows) out.print("and {} more (--table files shows them)\n", files.size() - rows);
  const auto count = [&](const Metric& metric) { return survey.summary.spread_of(metric).sum; };
  if (count(metrics::kFileOpens) + count(metrics::kNameCalls) >= 100) {
    out.print("Summed over ranks: {}\n",
              opens_and_names(count(metrics::kFileOpens), count(metrics::kFilesOpened),
                              count(metrics::kNameCalls)));
  }
}

// Sampling misses time in the kernel, and threads that start and end between two of the observer's wake-ups.
void write_unsampled(Output& out, const Survey& survey) {
  const double cpu = survey.summary.spread_of(metrics::kCpuSeconds).sum;
  const double rest = cpu - survey.samples.tree().at(0).seconds;
  if (rest < 0.05 * cpu || rest < 0.05 * survey.summary.ranks) return;
  out.print(
      "The samples do not explain {} of all CPU time ({} a rank): that is the kernel's, or very short "
      "threads'.\n",
      readable_share(rest / cpu), readable_seconds(rest / survey.summary.ranks));
}

void write_samples(Output& out, const Survey& survey, std::size_t top) {
  const SampleProfile& samples = survey.samples;
  if (samples.seconds_outside_mpi == 0) return;
  const auto write_list = [&](std::string_view heading, const auto& seconds_by_key, auto name) {
    if (seconds_by_key.empty()) return;
    out.print(" share      mean  {}\n", heading);
    for (const auto* entry : costliest(seconds_by_key, top)) {
      out.print("{:5.1f}% {:>9}  {}\n", percent(entry->second, samples.seconds_outside_mpi),
                readable_seconds(entry->second / samples.ranks), printable(name(entry->first)));
    }
    write_more(out, seconds_by_key.size(), top);
  };
  out.print("\nCPU time outside MPI, estimated from {}\n", counted(samples.samples, "sample"));
  if (samples.idle_seconds > samples.seconds_outside_mpi / 100)
    out.print("OpenMP threads spin idle for {} of it.\n",
              readable_share(samples.idle_seconds / samples.seconds_outside_mpi));
  write_unsampled(out, survey);
  write_list("function", samples.functions(), [](const std::string& function) { return function; });
  write_list("line", samples.lines(survey.index), [](const Place& place) { return place.brief(); });
  write_code_traits(out, samples, top);

  constexpr std::size_t kMostContrasts = 5;
  const auto& contrasts = survey.slowest_rank_samples;
  if (contrasts.empty()) return;
  out.print("\nWhere the slowest rank computes longer than the others\n{:>11} {:>9}  function\n",
            fmt::format("rank {}", survey.summary.compute().rank_with_most), "others");
  for (const SampleContrast& row : first_of(contrasts, std::min(top, kMostContrasts))) {
    out.print("{:>11} {:>9}  {}\n", readable_seconds(row.slowest), readable_seconds(row.others),
              printable(row.function));
  }
}

void write_traffic(Output& out, const Traffic& traffic, std::size_t top) {
  constexpr std::uint64_t kBarWidth = 40;
  if (traffic.links == 0) return;
  out.print("\nPoint-to-point: {} with {} over {}\n", counted(traffic.all.messages, "message"),
            readable_bytes(traffic.all.bytes), counted(traffic.links, "link"));
  out.print("{:>7} {:>7} {:>12} {:>10}\n", "from", "to", "messages", "bytes");
  for (const Traffic::Link& link : traffic.busiest()) {
    out.print("{:>7} {:>7} {:>12} {:>10}\n", link.sender, link.receiver, link.volume.messages,
              readable_bytes(link.volume.bytes));
  }
  write_more(out, traffic.links, top);

  const std::uint64_t tallest = *std::max_element(traffic.message_sizes.begin(), traffic.message_sizes.end());
  if (tallest != 0) out.print("\n{:>15} {:>12}\n", "message size", "messages");
  for (std::size_t bucket = 0; bucket < format::kBuckets; ++bucket) {
    const std::uint64_t count = traffic.message_sizes[bucket];
    if (count == 0) continue;
    const std::string label =
        bucket == 0 ? "empty" : "from " + readable_bytes(std::uint64_t{1} << (bucket - 1));
    const auto bar = static_cast<std::size_t>((format::Wide{count} * kBarWidth + tallest - 1) / tallest);
    out.print("{:>15} {:>12}  {}\n", label, count, std::string(bar, '#'));
  }
}

std::string cell_text(std::monostate /*missing*/) { return "-"; }
std::string cell_text(std::uint64_t number) { return std::to_string(number); }
std::string cell_text(Seconds seconds) { return fmt::format("{:.6f}", seconds.value); }
std::string cell_text(double value) { return fmt::format("{:g}", value); }
std::string cell_text(std::string_view text) { return printable(text); }

}  // namespace

void write_text_report(Output& out, const Report& report) {
  const Survey& survey = report.survey;
  const JobSummary& summary = survey.summary;
  write_overview(out, summary, report.diagnosis);
  write_resources(out, summary);
  write_surroundings(out, survey);
  out.print("Run: {}\n", printable(report.run.folder().native()));
  for (const std::string& note : notes_of(report)) out.print("Note: {}\n", printable(note));
  write_findings(out, report);
  write_places(out, survey, report.top);
  write_waits(out, report);
  write_critical_path(out, report);

  const auto write_list = [&](auto write_top, std::size_t length) {
    if (length == 0) return;
    out.write("\n");
    write_top(out, summary, report.top);
    write_more(out, length, report.top);
  };
  write_list(write_top_calls, summary.calls.size());
  write_list(write_top_sites, summary.knows_places() ? summary.sites.size() : 0);
  write_callers(out, summary, report.top);
  write_list(write_top_timers, summary.timers.size());
  write_list(write_top_events, summary.events.size());
  write_files(out, survey, report.top);
  write_samples(out, survey, report.top);
  write_traffic(out, survey.traffic, report.top);
}

void write_text_table(Output& out, Report& report, const Table& table) {
  const std::vector<std::string> columns = columns_of(table, report);
  std::vector<std::size_t> widths(columns.size());
  std::vector<bool> is_text(columns.size());
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t i = 0; i < columns.size(); ++i) visit(i, printable(columns[i]));
    table.list_rows(report, [&](Row row) {
      std::size_t column = 0;
      for (const Cell& cell : row) {
        is_text[column] = std::holds_alternative<std::string_view>(cell);
        visit(column++, std::visit([](const auto& value) { return cell_text(value); }, cell));
      }
    });
  };
  for_each_cell([&](std::size_t column, const std::string& text) {
    widths[column] = std::max(widths[column], text.size());
  });
  for_each_cell([&](std::size_t column, const std::string& text) {
    const bool is_last = column + 1 == columns.size();
    is_text[column] ? out.print("{:<{}}", text, is_last ? 0 : widths[column])
                    : out.print("{:>{}}", text, widths[column]);
    out.write(is_last ? "\n" : "  ");
  });
}

}  // namespace taushim
