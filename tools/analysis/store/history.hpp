#pragma once

#include "tools/analysis/store/store_reader.hpp"

namespace taushim {

/// Something that most runs before a change had in common, and most runs after it do not. A value is empty if
/// the runs lack it.
struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

struct SpeedChange {
  /// The index of the first run at the new level.
  std::size_t first = 0;
  /// The runs at each level, and their median wall time.
  std::size_t runs_before = 0;
  std::size_t runs_after = 0;
  double before = 0;
  double after = 0;
  /// What the runs at the new level used beyond the old one. It is negative if they are faster.
  double core_hours = 0;
};

/// One user's finished runs of a program, with the same ranks and arguments. It refers to the store's rows.
struct RunSeries {
  /// The oldest first.
  std::vector<const RunRow*> runs;
  std::vector<SpeedChange> changes;
};

/// The longest comes first.
std::vector<RunSeries> series_of(std::span<const RunRow> rows);

struct ChangeCauses {
  std::vector<Difference> differences;
  /// The part of the budget that has most of the change. Empty if none has.
  std::string part;
};

/// Compares the runs on both sides of the change, and reads their details for that.
ChangeCauses causes_of(const SpeedChange& change, const RunSeries& series, const StoreReader& reader);

}  // namespace taushim
