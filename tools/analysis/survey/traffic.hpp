#pragma once

#include <cstdint>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Consecutive ranks in groups of one width, so that a picture's size does not depend on the job's.
struct RankBins {
  int width = 1;
  int count = 0;

  RankBins(int world_size, int most_bins)
      : width((world_size - 1) / most_bins + 1), count((world_size - 1) / width + 1) {}
  [[nodiscard]] std::size_t of(int rank) const { return static_cast<std::size_t>(rank / width); }
};

struct Volume {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  void add(const format::Moments& sizes) {
    messages += sizes.count;
    bytes += sizes.sum;
  }
};

/// A job's point-to-point messages, and the sizes of its other transfers.
class Traffic {
 public:
  struct Link {
    Volume volume;
    int sender;
    int receiver;
  };

  /// Keeps the `top` busiest links.
  Traffic(int world_size, std::size_t top);
  void add(const RankData& rank);
  /// Most bytes first.
  [[nodiscard]] std::vector<Link> busiest() const;

  Volume all;
  std::uint64_t links = 0;
  RankBins bins;
  /// A row for each bin of senders.
  std::vector<Volume> matrix;
  format::Histogram message_sizes{};
  /// What collectives, one-sided calls and file writes send.
  format::Histogram other_sizes{};

 private:
  std::size_t top_;
  /// A heap with the least busy in front.
  std::vector<Link> busiest_;
};

}  // namespace taushim
