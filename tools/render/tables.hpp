#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>

#include "tools/analysis/report.hpp"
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

/// One of a report's tables. Scripts rely on its columns, so new ones go at the end.
struct Table {
  std::string_view name;
  /// Separated by commas.
  std::string_view columns;
  void (*list_rows)(Report& report, const RowSink& sink);
  bool needs_analysis = false;
  /// The metrics that follow `columns`, if any do.
  std::vector<std::string> (*list_metrics)(const Report& report) = nullptr;
};

std::span<const Table> report_tables();

std::vector<std::string> columns_of(const Table& table, const Report& report);

}  // namespace taushim
