#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/base/clock.hpp"

namespace taushim {

/// How far apart a rank's snapshots are: the least interval times a power of two.
class SnapshotPace {
 public:
  using Milliseconds = std::chrono::milliseconds;

  /// The least interval lets a job write about 200 snapshots a second at most.
  explicit SnapshotPace(int world_size) : least_(std::max(2000LL, 5LL * world_size)) {}

  [[nodiscard]] Milliseconds least() const { return least_; }
  /// It grows to a 32nd of the run so far, up to 16 s: `taushim status` may have to wait that long. It is
  /// longer if snapshots would otherwise take 1% of a core, or keep the file server busy for 5% of the time.
  [[nodiscard]] Milliseconds interval_at(std::chrono::nanoseconds age) const;
  [[nodiscard]] Milliseconds interval() const {
    return interval_at(std::chrono::nanoseconds(monotonic_nanoseconds() - start_ns_));
  }
  [[nodiscard]] bool is_slowed_by_cost() const { return for_cost_ > least_; }

  /// Call these before and after writing a snapshot.
  void begin();
  void end();
  void note_cost(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds on_cpu);

 private:
  Milliseconds least_;
  Milliseconds for_cost_{};
  std::uint64_t start_ns_ = monotonic_nanoseconds();
  std::uint64_t began_ns_ = 0;
  std::uint64_t cpu_before_ns_ = 0;
};

}  // namespace taushim
