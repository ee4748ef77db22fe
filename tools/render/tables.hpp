#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>

#include "tools/analysis/verdict/report.hpp"
#include "tools/render/report_formats.hpp"

namespace taushim {

struct Seconds {
  double value;
};

/// A plain double is the application's own, and may be anything. `monostate` is a figure that the run lacks.
using Cell = std::variant<std::monostate, std::uint64_t, Seconds, double, std::string_view>;
/// Quoted where it has to be, and never a formula.
void append_csv_cell(std::string& line, const Cell& cell);

/// Cells that last until the end of the call that is given them.
struct Row : std::span<const Cell> {
  using span::span;
  Row(std::initializer_list<Cell> cells) : span(cells.begin(), cells.size()) {}
};
/// Takes a row at a time, so that a large job's table never has to fit in memory.
using RowSink = std::function<void(Row)>;
/// Lists one rank's rows of a table. Ranks come one at a time, in order.
using RankRows = std::function<void(const RankData&, const RowSink&)>;

/// One of a report's tables. Scripts rely on its columns, so new ones go at the end.
struct Table {
  std::string_view name;
  /// Separated by commas.
  std::string_view columns;
  /// Gives an empty function if the survey shows that no rank has a row.
  RankRows (*rows_by_rank)(Report& report);
  /// What those rows are made of.
  Details details{0};
  /// The metrics that follow `columns`, if any do.
  std::vector<std::string> (*list_metrics)(const Report& report) = nullptr;
  /// In place of `rows_by_rank`, for a table that the analysis makes.
  void (*list_analysed_rows)(Report& report, const RowSink& sink) = nullptr;

  [[nodiscard]] bool needs_analysis() const { return rows_by_rank == nullptr; }
  void list_rows(Report& report, const RowSink& sink) const;
};

std::span<const Table> report_tables();

std::vector<std::string> columns_of(const Table& table, const Report& report);

}  // namespace taushim
