#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/format/folder/data_file.hpp"
#include "core/format/folder/exit_file.hpp"
#include "core/format/rank_file.hpp"

namespace taushim {

/// Finds and reads each rank's data in a run's folder, while the job runs or afterwards.
class RankFiles {
 public:
  /// Throws if the folder cannot be listed.
  explicit RankFiles(const Path& run);

  /// The ranks that have data, in order.
  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] bool contains(int rank) const { return places_.contains(rank); }
  [[nodiscard]] const Path& path_of(int rank) const { return *places_.at(rank).file; }

  /// The rank's current data. Any thread may call this. Throws an error that names the file if that cannot be
  /// read or belongs to another run.
  [[nodiscard]] RankData read(int rank, Details details = {}) const;
  /// Seconds from the end of MPI_Init to MPI_Finalize or the last known time. Reads only an unfinished rank.
  [[nodiscard]] double length_of(int rank) const;

 private:
  struct Place {
    std::shared_ptr<const Path> file;
    DataFile::Block block;
  };
  using Places = std::map<int, Place>;

  [[nodiscard]] Places find_places() const;
  [[nodiscard]] RankData read_at(const Place& place, int rank, Details details) const;

  Path run_;
  /// Nothing if the launch file cannot be read.
  std::optional<std::uint64_t> run_id_;
  Places places_;
  std::map<int, MetricValues> exits_;
  /// The ranks' new places, if the job has removed their live files since `places_` was filled.
  mutable Places later_places_;
  mutable std::mutex later_places_mutex_;
};

}  // namespace taushim
