#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/base/files.hpp"
#include "core/data/rank_data.hpp"
#include "core/data/rank_files.hpp"

namespace taushim {

/// A run's folder, finished or not. Ranks are read one at a time, so memory does not grow with the job.
class Run {
 public:
  /// `path` is a run's folder, or a folder that holds runs, of which the newest is taken. Throws.
  explicit Run(const Path& path);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] int world_size() const { return world_size_; }
  /// Those that have data, in order.
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] std::vector<int> missing_ranks() const;

  /// With its full metadata. `symbols` then covers its sites. Throws if it is missing or damaged.
  RankData read_rank(int rank);
  void for_each_rank(const std::function<void(const RankData&)>& visit);

  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }

 private:
  Path folder_;
  RankFiles files_;
  std::vector<int> ranks_;
  int world_size_ = 0;
  std::optional<RankData> rank_zero_;
  SymbolTable symbols_;
};

}  // namespace taushim
