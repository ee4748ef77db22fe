#include "tools/render/text/summary_text.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "tools/analysis/survey/efficiency.hpp"
#include "tools/render/findings/finding_text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

constexpr std::string_view kTimeHeadings = "of run       min      mean       max        calls";

std::string time_columns(const JobSummary& summary, const Spread& seconds, std::uint64_t calls,
                         bool is_estimate) {
  const std::string share =
      fmt::format("{}{:.1f}%", is_estimate ? "~" : "", percent(seconds.sum, summary.share_base));
  return fmt::format("{:>6} {:>9} {:>9} {:>9} {:>12}", share,
                     readable_seconds(seconds.least_of(summary.ranks)),
                     readable_seconds(seconds.mean_of(summary.ranks)), readable_seconds(seconds.most), calls);
}

std::string time_columns(const JobSummary& summary, const CallTotals& totals) {
  return time_columns(summary, totals.seconds, totals.calls, totals.time_is_estimated);
}

// Names the part of the job that lies outside the run, if it is large.
std::string wall_text(const JobSummary& summary) {
  const std::optional<double> wall = summary.wall_seconds();
  if (!wall) return {};
  std::string text = "; wall time " + readable_seconds(*wall);
  for (const auto& [when, stage] :
       {std::pair("before MPI_Init", &metrics::kBeforeInit), std::pair("in MPI_Init", &metrics::kInit),
        std::pair("after MPI_Finalize", &metrics::kAfterFinalize)}) {
    if (const double seconds = summary.spread_of(stage->seconds).most; seconds >= std::max(0.5, *wall / 10))
      text += fmt::format(", {} {}", readable_seconds(seconds), when);
  }
  return text;
}

std::string bytes_column(std::uint64_t bytes) { return bytes == 0 ? "-" : readable_bytes(bytes); }

// Shares `lines` out among lists of the given lengths, each of which needs a heading unless it is empty.
template <std::size_t kLists>
std::array<std::size_t, kLists> rows_within(std::size_t lines,
                                            const std::array<std::size_t, kLists>& lengths) {
  constexpr std::size_t kMostRows = 5;
  std::array<std::size_t, kLists> rows{};
  for (std::size_t row = 0; row < kMostRows; ++row) {
    const std::size_t cost = row == 0 ? 2 : 1;
    for (std::size_t list = 0; list < kLists && lines >= cost; ++list) {
      if (row >= lengths[list] || rows[list] != row) continue;
      ++rows[list];
      lines -= cost;
    }
  }
  return rows;
}

}  // namespace

std::map<std::string, MetricTotals, std::less<>> metrics_shown_everywhere(const JobSummary& summary) {
  auto shown = summary.metrics;
  std::erase_if(shown, [](const auto& entry) { return metrics::shown(entry.first) != Shown::everywhere; });
  return shown;
}

void write_overview(Output& out, const JobSummary& summary, const Diagnosis& diagnosis) {
  const std::string ranks = summary.ranks == summary.world_size
                                ? counted(static_cast<std::uint64_t>(summary.ranks), "rank")
                                : fmt::format("{} of {} ranks", summary.ranks, summary.world_size);
  out.print("taushim: {} ran {} on {}, from MPI_Init to {}{}\n",
            summary.program.empty() ? "the job" : printable(summary.program),
            readable_seconds(summary.measured().most), ranks,
            summary.finalized_ranks() == summary.ranks ? "MPI_Finalize" : "the last known time",
            wall_text(summary));
  out.print("Time in MPI: {:.1f}% of the run; per rank min {}, mean {}, max {} (rank {})\n",
            percent(summary.mpi().sum, summary.measured().sum), readable_seconds(summary.mpi().least),
            readable_seconds(summary.mpi().mean_of(summary.ranks)), readable_seconds(summary.mpi().most),
            summary.mpi().rank_with_most);
  const Efficiency& efficiency = diagnosis.efficiency;
  const bool has_threads = efficiency.threads && summary.spread_of(metrics::kComputeThreads).most > 1;
  out.print("Parallel efficiency {:.0f}% = load balance {:.0f}% x communication efficiency {:.0f}%{}\n",
            100 * efficiency.parallel, 100 * efficiency.load_balance, 100 * efficiency.communication,
            has_threads ? fmt::format("; {:.0f}% with the threads' {:.0f}%", 100 * efficiency.overall(),
                                      100 * *efficiency.threads)
                        : "");
  out.print("All ranks' time: {}\n", budget_text(diagnosis.budget()));
  for (const auto& [name, totals] : metrics_shown_everywhere(summary)) {
    const auto readable = [unit = totals.unit](double value) { return readable_value(unit, value); };
    out.print("{}: {}per rank min {}, mean {}, max {} (rank {})\n", printable(name),
              totals.combine == Combine::sum ? readable(totals.total()) + " in all; " : "",
              readable(totals.ranks.least), readable(totals.ranks.mean_of(totals.ranks.ranks)),
              readable(totals.ranks.most), totals.ranks.rank_with_most);
  }
}

void write_resources(Output& out, const JobSummary& summary) {
  const Spread threads = summary.spread_of(metrics::kComputeThreads);
  if (threads.most > 1) {
    const RankFacts& most = *std::ranges::find(summary.facts, threads.rank_with_most, &RankFacts::rank);
    const std::optional<double> efficiency = efficiency_of(summary).threads;
    out.print("Threads: {}{:.0f} compute on a rank{}; rank {} may use CPUs {}\n",
              threads.least < threads.most ? "up to " : "", threads.most,
              efficiency
                  ? fmt::format(", and work for {} of their time outside MPI", readable_share(*efficiency))
                  : "",
              most.rank, printable(summary.texts.at(most.cpus)));
  }
  if (const Spread peak = summary.spread_of(metrics::kPeakMemoryBytes); peak.ranks != 0) {
    out.print("Memory at its peak: per rank mean {}, max {} (rank {})\n",
              readable_value(Unit::bytes, peak.mean_of(peak.ranks)), readable_value(Unit::bytes, peak.most),
              peak.rank_with_most);
  }
}

void write_top_calls(Output& out, const JobSummary& summary, std::size_t rows) {
  out.print("{} {:>10} {:>10}  call (time per rank)\n", kTimeHeadings, "sent", "received");
  for (const auto* entry : costliest(summary.calls, rows)) {
    const auto& [name, totals] = *entry;
    out.print("{} {:>10} {:>10}  {}\n", time_columns(summary, totals), bytes_column(totals.bytes_sent),
              bytes_column(totals.bytes_received), printable(name));
  }
}

void write_top_sites(Output& out, const JobSummary& summary, std::size_t rows) {
  out.print("{}  site\n", kTimeHeadings);
  for (const auto* entry : costliest(summary.sites, rows)) {
    const auto& [site, totals] = *entry;
    out.print("{}  {}\n", time_columns(summary, totals), printable(site.brief()));
  }
}

std::string label_of_timer(const std::string& name, const TimerTotals& totals) {
  return totals.is_ours ? name + " (taushim's own)" : name;
}

void write_top_timers(Output& out, const JobSummary& summary, std::size_t rows) {
  out.print("{} {:>10}  timer (exclusive time per rank)\n", kTimeHeadings, "inclusive");
  for (const auto* entry : costliest(summary.timers, rows)) {
    const auto& [name, totals] = *entry;
    out.print("{} {:>10}  {}\n", time_columns(summary, totals.exclusive, totals.calls, false),
              readable_seconds(totals.inclusive.mean_of(summary.ranks)),
              printable(label_of_timer(name, totals)));
  }
}

void write_top_events(Output& out, const JobSummary& summary, std::size_t rows) {
  out.print("{:>14} {:>10} {:>10} {:>12}  event\n", "min", "mean", "max", "values");
  for (const auto* entry : costliest(summary.events, rows)) {
    const auto& [name, totals] = *entry;
    out.print("{:>14.5g} {:>10.5g} {:>10.5g} {:>12}  {}\n", totals.least, totals.mean(), totals.most,
              totals.count, printable(name));
  }
}

void write_summary(Output& out, const JobSummary& summary, const Diagnosis& diagnosis,
                   std::string_view files) {
  const std::size_t lines_for_lists_and_notes = diagnosis.findings.empty() ? 14 : 13;
  constexpr std::size_t kMostNotes = 8;
  std::vector<std::string> losses = losses_of(summary);
  losses.resize(std::min(losses.size(), kMostNotes));
  const auto [calls, sites, timers, events] = rows_within(
      lines_for_lists_and_notes -
          std::min(lines_for_lists_and_notes, losses.size() + metrics_shown_everywhere(summary).size()),
      std::array{summary.calls.size(), summary.sites.size(), summary.timers.size(), summary.events.size()});
  write_overview(out, summary, diagnosis);
  if (!diagnosis.findings.empty()) {
    const FindingText words = text_of(diagnosis.findings.front(), summary, diagnosis.budget());
    const std::size_t count = diagnosis.findings.size();
    out.print("{} ({}): {}\nNext: {}{} See {}.\n",
              count == 1 ? "Finding" : fmt::format("First of {} findings", count),
              name_of(diagnosis.findings.front().confidence), printable(words.text),
              printable(words.next_step),
              words.gain.empty() ? "" : fmt::format(" That gains {}.", words.gain), words.manual());
  } else if (diagnosis.verdict == Verdict::healthy || diagnosis.verdict == Verdict::unexplained) {
    out.print("{}\n", printable(verdict_text(diagnosis, summary)));
  }
  if (calls != 0) write_top_calls(out, summary, calls);
  if (sites != 0) write_top_sites(out, summary, sites);
  if (timers != 0) write_top_timers(out, summary, timers);
  if (events != 0) write_top_events(out, summary, events);
  for (const std::string& loss : losses) out.print("Note: {}\n", printable(loss));
  out.print("{}\n", printable(files));
}

}  // namespace taushim
