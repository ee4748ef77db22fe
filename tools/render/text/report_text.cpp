#include <algorithm>

#include "core/base/text.hpp"
#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/tables.hpp"
#include "tools/render/text/ending_text.hpp"
#include "tools/render/text/places_text.hpp"
#include "tools/render/text/summary_text.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

void write_findings(Output& out, const Report& report) {
  const auto [summary, diagnosis] = report.judged();
  out.print("\n{}\n", printable(verdict_text(report)));
  int number = 0;
  for (const Finding& finding : diagnosis.findings) {
    const FindingText words = text_of(finding, summary, diagnosis.budget());
    out.print("{}. {}\n   Evidence ({}): {}\n", ++number, printable(words.text), name_of(finding.confidence),
              printable(words.evidence));
    const std::string path = brief_path(finding.path, finding.step - std::min<std::size_t>(finding.step, 1));
    if (path.find(" > ") != std::string::npos) out.print("   Path: {}\n", printable(path));
    out.print("   Next: {}\n", printable(words.next_step));
    if (!words.gain.empty()) out.print("   Gain: {}.\n", words.gain);
    out.print("   Manual: {}\n", words.manual());
  }
  if (const std::string rest = unexplained_text(diagnosis); number != 0 && !rest.empty())
    out.print("{}\n", rest);
}

// A job of one group and one phase needs neither line.
void write_groups_and_phases(Output& out, const Report& report) {
  constexpr std::size_t kMostShown = 6;
  const auto write_list = [&](std::string_view heading, const auto& all, auto describe) {
    if (all.size() < 2) return;
    std::vector<std::string> shown;
    for (const auto& each : first_of(all, kMostShown)) shown.push_back(printable(describe(each)));
    out.print("{}: {}{}\n", heading, fmt::join(shown, "; "),
              all.size() > kMostShown ? fmt::format("; and {} more", all.size() - kMostShown) : "");
  };
  write_list("Groups", report.diagnosis.groups.all, [&](const Group& group) {
    return fmt::format("{} on {}", group.name,
                       name_ranks(rank_numbers(report.survey.summary, group.members)));
  });
  write_list("Phases", report.diagnosis.phases, [](const Phase& phase) {
    return fmt::format("{} until {}", phase.name, readable_seconds(phase.end));
  });
}

void write_devices(Output& out, const JobSummary& summary) {
  constexpr std::size_t kMostShown = 8;
  const std::vector<DeviceUse> uses = device_uses_of(summary);
  for (const DeviceUse& use : first_of(uses, kMostShown)) {
    const DeviceData& device = *use.device;
    std::vector<std::string> facts = {!use.ranks.empty() ? name_ranks(use.ranks)
                                      : use.is_free()    ? "unused"
                                                         : "no rank seen"};
    if (!std::isnan(use.busy_share())) facts.push_back(readable_share(use.busy_share()) + " busy");
    if (!std::isnan(device.peak_memory_bytes))
      facts.push_back(readable_value(Unit::bytes, device.peak_memory_bytes) + " at its peak");
    if (device.joules > 0) facts.push_back(fmt::format("{:.0f} W", device.joules / device.seconds));
    out.print("{} on {}: {}\n", printable(device.name), printable(device.host), fmt::join(facts, ", "));
  }
  if (uses.size() > kMostShown)
    out.print("and {} more (--table devices shows them)\n", uses.size() - kMostShown);
}

void write_critical_path(Output& out, const Report& report) {
  constexpr std::size_t kUsualSteps = 5;
  const std::vector<CriticalStep>& steps = report.waits.critical_path;
  if (steps.empty() || report.survey.summary.ranks == 1) return;
  const double length = critical_seconds(report);
  out.write("\nThe critical path, which decides the length of the run\nof run      time  rank  what\n");
  for (const CriticalStep& step : first_of(steps, std::min(report.top, kUsualSteps))) {
    out.print("{:5.1f}% {:>9} {:>5}  {}\n", percent(step.seconds, length), readable_seconds(step.seconds),
              step.rank, printable(describe(step, report.survey.index)));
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
              percent(group.seconds, report.diagnosis.budget().total()), readable_total(group.seconds),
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
  if (const std::string rest = waiting_beyond_sites(report); !rest.empty()) out.print("{}\n", rest);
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
  if (const std::string missed = unsampled_text(survey); !missed.empty()) out.print("{}\n", missed);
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
  if (report.status) out.print("{}\n\n", fmt::join(status::text_of(*report.status).lines(), "\n"));
  write_overview(out, summary, report.diagnosis);
  write_groups_and_phases(out, report);
  write_resources(out, summary);
  write_surroundings(out, survey);
  write_devices(out, summary);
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

void write_brief_report(Output& out, const Report& report) {
  write_overview(out, report.survey.summary, report.diagnosis);
  if (report.status) out.print("\n{}\n", fmt::join(status::text_of(*report.status).lines(), "\n"));
  write_findings(out, report);
  out.print("More: taushim report {}\n", printable(report.run.folder().native()));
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
