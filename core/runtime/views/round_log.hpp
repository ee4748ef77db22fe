#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/files.hpp"

namespace taushim::views {

/// What a rank has learnt from one round.
struct Round {
  /// From 1; zero before the first.
  std::uint64_t number = 0;
  bool is_final = false;
  /// Measured from the end of MPI_Init.
  double seconds = 0;
  /// One row for each rank: its world rank, then its microseconds in each view.
  std::vector<double> table;
  std::size_t views = 0;

  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] std::vector<double> values(std::size_t view) const;
};

/// The lines of views.jsonl for a round, one for each view.
std::string lines_of(const Round& round, const Round& previous, const std::vector<std::string>& views,
                     int group);

/// Appends to a file that the first ranks of other groups append to as well, perhaps over NFS.
class RoundLog {
 public:
  explicit RoundLog(Path path) : path_(std::move(path)) {}

  /// If another rank holds the lock, keeps the lines for later, unless `may_wait`. Throws if they are lost.
  void append(const std::string& lines, bool may_wait);

 private:
  Path path_;
  std::string unwritten_;
};

}  // namespace taushim::views
