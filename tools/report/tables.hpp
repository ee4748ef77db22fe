#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>

#include "tools/report/report.hpp"

namespace taushim {

struct Seconds {
  double value;
};

/// A plain double is the application's own, and may be anything.
using Cell = std::variant<std::uint64_t, Seconds, double, std::string_view>;
using Row = std::initializer_list<Cell>;
/// Takes a row at a time, so that a large job's table never has to fit in memory.
using RowSink = std::function<void(Row)>;

/// One of a report's tables. Scripts rely on its columns, so new ones go at the end.
struct Table {
  std::string_view name;
  /// Separated by commas.
  std::string_view columns;
  void (*list_rows)(Report& report, const RowSink& sink);
  bool needs_analysis = false;
};

std::span<const Table> report_tables();

}  // namespace taushim
