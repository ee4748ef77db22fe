#pragma once

#include <span>
#include <vector>

#include "core/format/records.hpp"
#include "core/format/trace/journal_format.hpp"

namespace taushim {

/// The world rank of each member of a group. A regular group takes constant memory.
class RankMap {
 public:
  /// `world_ranks` has `journal::kNoRank` for members from another job.
  explicit RankMap(std::span<const int> world_ranks);
  explicit RankMap(format::RankRun only) : only_(only) {}

  /// Equal maps share one object, which lives as long as the process: a receive may outlive its communicator.
  /// Null once they take 32 MiB, unless the map is empty.
  static const RankMap* shared(RankMap map);

  /// `journal::kNoRank` for a wildcard, MPI_PROC_NULL or a member from another job.
  [[nodiscard]] int world_rank(int member) const {
    if (static_cast<unsigned>(member) < static_cast<unsigned>(only_.count)) [[likely]] {
      return only_.first + only_.stride * member;
    }
    return static_cast<std::size_t>(member) < listed_.size() ? listed_[static_cast<std::size_t>(member)]
                                                             : journal::kNoRank;
  }

  [[nodiscard]] std::vector<format::RankRun> runs() const;
  bool operator<(const RankMap& other) const;

 private:
  format::RankRun only_{};
  /// Empty if `only_` covers the group.
  std::vector<int> listed_;
};

}  // namespace taushim
