#pragma once

#include <functional>
#include <span>

#include "core/base/files.hpp"
#include "tools/analysis/store/run_record.hpp"

namespace taushim {

/// Makes a run's record from all of its data. It may throw.
using DeriveRecord = RunRecord (*)(const Path& run);

/// Reads the records of runs, and never writes.
class StoreReader {
 public:
  explicit StoreReader(DeriveRecord derive) : derive_(derive) {}

  /// The run's own record if that still holds, or else one made from its data. An error goes into the row.
  [[nodiscard]] RunRecord read(const std::string& folder, RunRecord::Depth depth) const;

  /// Reads on several cores, and calls `visit` in order on this thread.
  void for_each(std::span<const std::string> folders, RunRecord::Depth depth,
                const std::function<void(RunRecord&&)>& visit) const;

 private:
  DeriveRecord derive_;
};

/// The run's stored record, unless it has none or files that came later have outdated it.
std::optional<RunRecord> stored_record(const Path& run, RunRecord::Depth depth);

}  // namespace taushim
