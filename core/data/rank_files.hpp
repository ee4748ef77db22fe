#pragma once

#include <map>
#include <vector>

#include "core/base/files.hpp"
#include "core/data/rank_data.hpp"

namespace taushim {

/// Where each rank's data lies in a run's folder.
class RankFiles {
 public:
  /// Throws if the folder cannot be listed.
  explicit RankFiles(const Path& run);

  /// Those that have data, in order.
  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] bool contains(int rank) const { return places_.contains(rank); }
  [[nodiscard]] const Path& path_of(int rank) const { return places_.at(rank); }

  /// As it stands now. Any thread may call this. Throws an error that names the file.
  [[nodiscard]] RankData read(int rank) const;

 private:
  std::map<int, Path> places_;
};

}  // namespace taushim
