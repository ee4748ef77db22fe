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

  /// Appends it with nine decimals, as the CSV and the JSON have it.
  void append_to(std::string& line) const;
};

/// A plain double is a value that the application recorded, and may not be finite. `monostate` is a figure
/// that the run lacks.
using Cell = std::variant<std::monostate, std::uint64_t, Seconds, double, std::string_view>;
/// Quotes the cell where CSV needs that, and marks text that a spreadsheet would run as a formula.
void append_csv_cell(std::string& line, const Cell& cell);

/// The cells of one row. They are valid only during the call of the `RowSink`.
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
  /// The parts of each rank's data that those rows need.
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
