#pragma once

#include "core/summary/job_summary.hpp"

namespace taushim {

/// Sums the ranks' time outside MPI into the leaves of the tree of causes.
class CauseLeaves {
 public:
  /// Adds one rank, and fills in its `by_kind`.
  void add(RankFacts& facts, std::span<const TimePiece> pieces, const PathIndex& paths,
           double sample_seconds);
  [[nodiscard]] std::map<Work, Spread> leaves() const;

 private:
  /// By the number of a leaf.
  using Seconds = std::map<std::uint32_t, double>;

  std::uint32_t id_of(const Work& work);
  void move(Seconds& seconds, std::uint32_t leaf, WorkKind kind);
  std::uint32_t leaf_of(const TimePiece& piece, const PathIndex& paths);
  void find_brief_calls(Seconds& seconds, std::span<const TimePiece> pieces, const PathIndex& paths,
                        double sample_seconds);
  void judge_builds_by_file(Seconds& seconds);
  void join_what_belongs_together(Seconds& seconds);
  void pool_small_leaves(Seconds& seconds, double least);

  Numbering<Work> leaves_;
  /// The number of each leaf's path.
  Numbering<CallPath> paths_;
  std::vector<std::uint32_t> path_of_leaf_;
  std::map<std::uint32_t, std::uint32_t> pool_of_leaf_;
  /// By the fields of a `TimePiece`.
  std::map<std::tuple<std::uint32_t, TimePart, std::string>, std::uint32_t> known_pieces_;
  std::map<std::uint32_t, Spread> totals_;
};

}  // namespace taushim
