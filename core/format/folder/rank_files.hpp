#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/base/files.hpp"
#include "core/format/rank_file.hpp"

namespace taushim {

/// Where each rank's data lies in a run's folder.
class RankFiles {
 public:
  /// Throws if the folder cannot be listed.
  explicit RankFiles(const Path& run);

  /// Those that have data, in order.
  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] bool contains(int rank) const { return places_.contains(rank); }
  [[nodiscard]] const Path& path_of(int rank) const { return *places_.at(rank).file; }

  /// As it stands now. Any thread may call this. Throws an error that names the file, also for one
  /// that another run wrote.
  [[nodiscard]] RankData read(int rank, Details details = {}) const;

 private:
  struct Place {
    std::shared_ptr<const Path> file;
    /// Both are zero where the rank has the file to itself.
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    /// A running job replaces a node's file, and the rank may then be elsewhere in it.
    bool may_move = false;
  };

  void index(const Path& run);
  void index_joint_file(const Path& path, int first, std::optional<int> last);
  void index_node_file(const Path& path);
  static std::optional<format::Header> header_at(const Place& place);
  static RankData read_at(const Place& place, int rank, Details details);

  /// Nothing if the launch file cannot be read.
  std::optional<std::uint64_t> run_id_;
  std::map<int, Place> places_;
};

}  // namespace taushim
