#include "tools/analysis/timeline/time_map.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tools/analysis/waits/dated_waits.hpp"

namespace taushim {
namespace {

std::set<int> ranks_to_single_out(const Report& report) {
  std::set<int> ranks = {report.survey.summary.compute().rank_with_most};
  for (const Finding& finding : report.judged().diagnosis.findings) {
    if (finding.late_rank) ranks.insert(*finding.late_rank);
  }
  return ranks;
}

// Intervals record time in MPI, but not how much of it is waiting, so at first a cell's `transfer` has both.
// This spreads the row's total `transfer` over the columns in proportion to `least`, the least time in MPI of
// any row. The rest of each cell is waiting. The factor is found by bisection.
void split_waiting(TimeMap::Row& row, double transfer, const ByColumn& least) {
  const auto transfer_in = [&](std::size_t column, double factor) {
    return std::min(row.cells[column].transfer, factor * least[column]);
  };
  double low = 1e-12, high = 1e12;
  for (int step = 0; step < 40; ++step) {
    const double middle = std::sqrt(low * high);
    double sum = 0;
    for (std::size_t column = 0; column < least.size(); ++column) sum += transfer_in(column, middle);
    (sum < transfer ? low : high) = middle;
  }
  for (std::size_t column = 0; column < least.size(); ++column) {
    TimeParts& cell = row.cells[column];
    const double moving = transfer_in(column, low);
    cell.waiting = cell.transfer - moving;
    cell.transfer = moving;
  }
}

// A row as it is being summed.
struct RowSum {
  TimeMap::Row row;
  /// Time in MPI that is not waiting, and the part of that in its file calls.
  double transfer = 0;
  double in_files = 0;

  void add(const TimeParts& whole, const RankFacts& facts) {
    if (row.ranks++ == 0) row.first = facts.rank;
    row.last = facts.rank;
    transfer += facts.mpi - whole.waiting;
    in_files += std::max(0.0, whole.file_io - facts.io);
  }

  [[nodiscard]] TimeMap::Row mean(const ByColumn& least) const {
    TimeMap::Row result{row.first, row.last, row.ranks, std::vector<TimeParts>(least.size())};
    for (std::size_t column = 0; column < least.size(); ++column)
      result.cells[column].add(row.cells[column], 1.0 / row.ranks);
    split_waiting(result, transfer / row.ranks, least);
    for (TimeParts& cell : result.cells) {
      const double files = transfer > 0 ? cell.transfer * in_files / transfer : 0;
      cell.file_io += files;
      cell.transfer -= files;
    }
    return result;
  }
};

// Moves time between one part and `transfer` in a column, until the part's sum over ranks is `wanted`.
void fit_column(TimeMap& map, std::size_t column, double TimeParts::*part, double wanted) {
  double sum = 0, transfer = 0;
  for (const TimeMap::Row& row : map.rows) {
    sum += row.ranks * row.cells[column].*part;
    transfer += row.ranks * row.cells[column].transfer;
  }
  for (std::vector<TimeMap::Row>* rows : {&map.rows, &map.singled}) {
    for (TimeMap::Row& row : *rows) {
      TimeParts& cell = row.cells[column];
      const double moved = wanted < sum   ? -(cell.*part) * (1 - wanted / sum)
                           : transfer > 0 ? cell.transfer * std::min(1.0, (wanted - sum) / transfer)
                                          : 0;
      cell.*part += moved;
      cell.transfer -= moved;
    }
  }
}

// The rows share out each rank's waiting. This makes each column's sums those of the sites.
void fit_rows_to_sites(TimeMap& map, const SiteIndex& index, const TimeMap::Row& all) {
  const std::size_t columns = map.columns.edges.size() - 1;
  ByColumn seconds(columns), waiting(columns), in_files(columns);
  for (const auto& [number, site] : map.columns.sites.sites) {
    add_scaled(seconds, site.seconds, 1);
    add_scaled(waiting, site.waiting, 1);
    if (kind_of_call(index.site(number).function).shape() != CallShape::file) continue;
    add_scaled(in_files, site.seconds, 1);
    add_scaled(in_files, site.waiting, -1);
  }
  for (std::size_t column = 0; column < columns; ++column) {
    // Threads that are in MPI at once share their rank's time there.
    const double scale =
        seconds[column] > all.cells[column].transfer ? all.cells[column].transfer / seconds[column] : 1;
    fit_column(map, column, &TimeParts::file_io, all.cells[column].file_io + scale * in_files[column]);
    fit_column(map, column, &TimeParts::waiting, scale * waiting[column]);
  }
}

}  // namespace

std::vector<TimeParts> parts_by_rank(const Report& report) {
  const Survey& survey = report.survey;
  const JobSummary& job = survey.summary;
  const auto is_file_call = [&](std::uint32_t site) {
    return kind_of_call(survey.index.site(site).function).shape() == CallShape::file;
  };
  std::map<int, double> waited, in_files;
  double all_waited = 0;
  for (const Wait& wait : report.waits.waits) {
    waited[wait.rank] += wait.seconds;
    all_waited += wait.seconds;
    if (is_file_call(wait.site)) in_files[wait.rank] -= wait.seconds;
  }
  for (std::uint32_t site = 0; site < survey.sites.size(); ++site) {
    if (!is_file_call(site)) continue;
    for (const SiteProfile::OnRank& own : survey.sites[site].ranks) in_files[own.rank] += own.seconds;
  }
  // A trace's waits include those as short as the latency, which the budget counts as transfer.
  const double at_sites = report.diagnosis.budget().waiting - report.diagnosis.waits.in_finalize;
  const double scale = all_waited > 0 ? std::max(0.0, at_sites) / all_waited : 0;
  std::vector<TimeParts> parts;
  for (const RankFacts& facts : job.facts) {
    const double waiting = std::min(facts.mpi, scale * waited[facts.rank]);
    const double files = std::clamp(in_files[facts.rank], 0.0, facts.mpi - waiting);
    parts.push_back({std::max(0.0, facts.work() - facts.blocked - facts.device_wait), facts.io + files,
                     facts.cpu_wait, facts.blocked, facts.mpi - waiting - files, waiting, facts.device_wait});
  }
  return parts;
}

TimeMap time_map_of(Report& report, const std::vector<TimeParts>& parts) {
  TimeColumns& columns = report.survey.columns.value();
  TimeMap map{columns};
  const std::vector<double>& edges = columns.edges;
  if (edges.empty()) return map;
  date_waits(columns.sites, report.diagnosis.waits, report.survey.index, edges);

  const std::set<int> singled = columns.bins.width == 1 ? std::set<int>() : ranks_to_single_out(report);
  std::vector<RowSum> rows, own_rows;
  for (const std::vector<TimeParts>& cells : columns.rows) rows.push_back({{.cells = cells}});
  const auto ranks = static_cast<int>(parts.size());
  for (int position = 0; position < ranks; ++position) {
    const RankFacts& facts = report.survey.summary.facts.at(position);
    rows[columns.bins.of(position)].add(parts[position], facts);
    if (!singled.contains(facts.rank)) continue;
    const RankData rank = report.run.read_rank(facts.rank);
    own_rows.push_back({{.cells = cells_of(IntervalShares(rank, edges, report.run.symbols()))}});
    own_rows.back().add(parts[position], facts);
  }

  ByColumn least;
  for (std::size_t column = 0; column + 1 < edges.size(); ++column) {
    const double length = edges[column + 1] - edges[column];
    double mpi = length;
    for (const RowSum& sum : rows) mpi = std::min(mpi, sum.row.cells[column].transfer / sum.row.ranks);
    least.push_back(mpi + length / 1000);
  }
  for (const RowSum& sum : own_rows) map.singled.push_back(sum.mean(least));
  map.all = {rows.front().row.first, rows.back().row.last, ranks, std::vector<TimeParts>(least.size())};
  TimeMap::Row sums = map.all;
  for (const RowSum& sum : rows) {
    map.rows.push_back(sum.mean(least));
    for (std::size_t column = 0; column < least.size(); ++column)
      sums.cells[column].add(sum.row.cells[column]);
  }
  fit_rows_to_sites(map, report.survey.index, sums);
  for (const TimeMap::Row& row : map.rows) {
    for (std::size_t column = 0; column < least.size(); ++column)
      map.all.cells[column].add(row.cells[column], static_cast<double>(row.ranks) / ranks);
  }
  return map;
}

}  // namespace taushim
