#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/data/rank_data.hpp"

namespace taushim {

/// Seconds are the only doubles.
using Cell = std::variant<std::uint64_t, double, std::string>;
using Row = std::vector<Cell>;

/// One of a report's tables. Scripts rely on its columns, so new ones go at the end.
struct Table {
  std::string_view name;
  /// Separated by commas.
  std::string_view columns;
  std::vector<Row> (*rows_of)(const RankData& rank, const SymbolTable& symbols);
};

std::span<const Table> report_tables();

}  // namespace taushim
