#include "tools/analysis/survey/time_columns.hpp"

namespace taushim {
namespace {

constexpr int kMostRows = 128;

// A very short last interval is merged into the one before, since its shares would be mostly noise.
std::vector<double> column_edges(const RankData& rank) {
  if (rank.intervals.empty()) return {};
  std::vector<double> edges = interval_edges(rank);
  // With --from, the first interval begins after MPI_Init.
  if (rank.intervals[0].start > rank.init_end)
    edges[0] = rank.time.seconds(rank.intervals[0].start - rank.init_end);
  const std::size_t last = edges.size() - 1;
  if (last >= 2 && edges[last] - edges[last - 1] < (edges[last] - edges[0]) / 500)
    edges.erase(edges.end() - 2);
  return edges.size() >= 2 && edges[1] > edges[0] ? edges : std::vector<double>();
}

}  // namespace

void TimeParts::add(const TimeParts& other, double factor) {
  for (double TimeParts::*part :
       {&TimeParts::compute, &TimeParts::file_io, &TimeParts::cpu_wait, &TimeParts::blocked,
        &TimeParts::transfer, &TimeParts::waiting, &TimeParts::device_wait})
    this->*part += factor * other.*part;
}

std::vector<TimeParts> cells_of(const IntervalShares& shares) {
  const ByColumn compute = shares.values_of(metrics::kComputeSeconds),
                 io = shares.values_of(metrics::kIoSeconds),
                 cpu_wait = shares.values_of(metrics::kCpuWaitSeconds),
                 blocked = shares.values_of(metrics::kBlockedSeconds),
                 device_wait = shares.values_of(metrics::kDeviceWaitSeconds),
                 mpi = shares.values_of(metrics::kMpiSeconds);
  std::vector<TimeParts> cells;
  cells.reserve(mpi.size());
  for (std::size_t i = 0; i < mpi.size(); ++i)
    cells.push_back({compute[i], io[i], cpu_wait[i], blocked[i], mpi[i], 0, device_wait[i]});
  return cells;
}

TimeColumns::TimeColumns(const RankData& longest, std::size_t ranks)
    : edges(column_edges(longest)), bins(static_cast<int>(ranks), kMostRows), rows(bins.count) {}

void TimeColumns::add(const RankData& rank, const SymbolTable& symbols, SummaryBuilder& builder,
                      SampleProfile& samples) {
  if (edges.empty()) return;
  const IntervalShares shares(rank, edges, symbols);
  const std::vector<TimeParts> cells = cells_of(shares);
  std::vector<TimeParts>& row = rows.at(bins.of(position_++));
  row.resize(cells.size());
  for (std::size_t column = 0; column < cells.size(); ++column) row[column].add(cells[column]);
  add_scaled(measured, shares.measured(), 1);
  sites.add(rank, shares, builder.called_sites());
  for (const SampleData& sample : rank.samples) {
    if (!rank.mpi_call_of(sample).empty()) continue;
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    const ByColumn& own = shares.of_sample(sample);
    const ByColumn listed = shares.listed_samples_of(sample);
    const std::uint32_t path = builder.paths().node_of(sample.frames, sample.callers);
    functions[samples.function_at(path, builder.paths())].add(own, seconds, listed);
    places[builder.index().place_id(sample.frames.empty() ? Frame() : sample.frames[0], symbols)].add(
        own, seconds, listed);
    add_scaled(sampled, own, seconds);
  }
}

}  // namespace taushim
