#pragma once

#include <span>

#include "tools/analysis/store/run_row.hpp"

namespace taushim {

/// Sums over runs, in core-hours.
struct HourTotals {
  std::size_t runs = 0;
  double used = 0;
  double lost = 0;
  double gain = 0;

  void add(const RunRow& row);
  static HourTotals of(std::span<const RunRow> rows);
};

/// The runs of a group that have the same main cause.
struct SharedCause {
  std::string_view kind;
  HourTotals totals;
  /// The one that would gain the most. Null if the group has no cause.
  const RunRow* example = nullptr;
};

/// It refers to the rows that it was made from.
struct RunGroup {
  std::string_view name;
  HourTotals totals;
  /// A cause that has advice comes before one that has none.
  SharedCause commonest;
  SharedCause costliest;
  /// Its runs that lost the most, the worst first.
  std::vector<const RunRow*> worst;
};

/// The row's `user`, `account`, `program`, `job`, or for `finding` the kind of its main cause.
std::string_view field_of(const RunRow& row, std::string_view field);

/// Each run is in one group. The group that lost the most comes first.
std::vector<RunGroup> groups_by(std::span<const RunRow> rows, std::string_view field);

}  // namespace taushim
