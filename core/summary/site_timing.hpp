#pragma once

#include <array>

#include "core/format/rank_data.hpp"

namespace taushim {

/// How long the calls of one site take on some ranks, which tells waiting from transfer without a trace.
struct SiteTiming {
  struct Calls {
    double count = 0;
    double seconds = 0;
  };

  /// Class 0 has the calls below 2 microseconds, and each later class doubles the limit.
  std::array<Calls, 24> by_duration{};
  /// The least mean time of a call on any rank, and that rank.
  double quickest_pace = 0;
  int quickest_rank = -1;
  /// Each rank's time, weighted by the share of its calls that are far quicker than its mean.
  double quick_weighted_seconds = 0;
  double seconds_for_sends = 0;
  /// The bytes that the calls move or complete: in total, and the most in one call.
  double bytes = 0;
  double most_bytes = 0;

  /// The timing on one rank. For a call such as MPI_Wait, `completed_bytes` is the mean that it completes.
  static SiteTiming of(const RankData& rank, const SiteData& site, double completed_bytes);
  void merge(const SiteTiming& other);
};

}  // namespace taushim
