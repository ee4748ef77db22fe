#pragma once

#include "tools/analysis/store/store_reader.hpp"

namespace taushim {

struct Pruning {
  /// Runs that ended before this time are pruned. Seconds since the epoch.
  double ended_before = 0;
  bool is_dry_run = false;
};

struct PrunedRun {
  enum class Outcome : std::uint8_t { pruned, pruned_before, too_young, running, is_link };

  Outcome outcome = Outcome::pruned;
  std::uint64_t bytes = 0;
};

/// Replaces an old run by its record. A younger one that has ended gets a record, if it lacks one. `run` is
/// relative to the open folder `top`, and no link on that path is followed. It changes the working directory.
/// Throws if the run cannot be read or changed; the run is then whole, or else has its record.
PrunedRun prune_run(const File& top, const Path& run, const Pruning& pruning, const StoreReader& reader);

}  // namespace taushim
