#include "core/summary/summary_text.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::string_view kTimeHeadings = "of run       min      mean       max        calls";

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

std::string time_columns(const JobSummary& summary, const CallTotals& totals) {
  const Spread& seconds = totals.seconds;
  return fmt::format("{:5.1f}% {:>9} {:>9} {:>9} {:>12}", percent(seconds.sum, summary.measured.sum),
                     readable_seconds(seconds.least_of(summary.ranks)),
                     readable_seconds(seconds.mean_of(summary.ranks)), readable_seconds(seconds.most),
                     totals.calls);
}

template <class Map>
std::vector<const typename Map::value_type*> costliest(const Map& totals, std::size_t rows) {
  std::vector<const typename Map::value_type*> order;
  order.reserve(totals.size());
  for (const auto& entry : totals) order.push_back(&entry);
  std::stable_sort(order.begin(), order.end(),
                   [](auto* a, auto* b) { return a->second.seconds.sum > b->second.seconds.sum; });
  order.resize(std::min(order.size(), rows));
  return order;
}

std::string bytes_column(std::uint64_t bytes) { return bytes == 0 ? "-" : readable_bytes(bytes); }

}  // namespace

void write_overview(Output& out, const JobSummary& summary) {
  const std::string ranks = summary.ranks == summary.world_size
                                ? counted(static_cast<std::uint64_t>(summary.ranks), "rank")
                                : fmt::format("{} of {} ranks", summary.ranks, summary.world_size);
  out.print("taushim: {} ran {} on {}, from MPI_Init to {}\n",
            summary.program.empty() ? "the job" : printable(summary.program),
            readable_seconds(summary.measured.most), ranks,
            summary.finalized_ranks == summary.ranks ? "MPI_Finalize" : "the last known time");
  out.print("Time in MPI: {:.1f}% of the run; per rank min {}, mean {}, max {} (rank {})\n",
            percent(summary.mpi.sum, summary.measured.sum), readable_seconds(summary.mpi.least),
            readable_seconds(summary.mpi.mean_of(summary.ranks)), readable_seconds(summary.mpi.most),
            summary.mpi.rank_with_most);
  const Efficiency efficiency = summary.efficiency();
  out.print("Parallel efficiency {:.0f}% = load balance {:.0f}% x communication efficiency {:.0f}%\n",
            100 * efficiency.parallel, 100 * efficiency.load_balance, 100 * efficiency.communication);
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
    out.print("{}  {} in {}\n", time_columns(summary, totals), printable(site.first),
              printable(site.second.brief()));
  }
}

std::vector<std::string> losses_of(const JobSummary& summary) {
  const auto ranks = [](int count) { return counted(static_cast<std::uint64_t>(count), "rank"); };
  std::vector<std::string> losses;
  if (summary.dropped != 0) {
    losses.push_back(fmt::format("{} calls, messages or requests could not be recorded", summary.dropped));
  }
  if (summary.outgrown_files != 0) {
    losses.push_back(fmt::format("the data file of {} could not grow, so later sites are missing",
                                 ranks(summary.outgrown_files)));
  }
  if (summary.truncated_traces != 0) {
    losses.push_back(
        fmt::format("the trace of {} ends early; the profile is complete", ranks(summary.truncated_traces)));
  }
  return losses;
}

void write_summary(Output& out, const JobSummary& summary, std::string_view files) {
  constexpr std::size_t kRows = 5;
  write_overview(out, summary);
  if (!summary.calls.empty()) {
    write_top_calls(out, summary, kRows);
    write_top_sites(out, summary, kRows);
  }
  for (const std::string& loss : losses_of(summary)) out.print("Note: {}\n", loss);
  out.print("{}\n", printable(files));
}

}  // namespace taushim
