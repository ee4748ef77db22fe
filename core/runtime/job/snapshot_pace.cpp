#include "core/runtime/job/snapshot_pace.hpp"

namespace taushim {

SnapshotPace::Milliseconds SnapshotPace::interval_at(std::chrono::nanoseconds age) const {
  const auto for_age = std::min<std::chrono::nanoseconds>(age / 32, std::chrono::seconds(16));
  Milliseconds interval = least_;
  while (2 * interval <= for_age || interval < for_cost_) interval *= 2;
  return interval;
}

void SnapshotPace::begin() {
  began_ns_ = monotonic_nanoseconds();
  cpu_before_ns_ = thread_cpu_nanoseconds();
}

void SnapshotPace::end() {
  note_cost(std::chrono::nanoseconds(monotonic_nanoseconds() - began_ns_),
            std::chrono::nanoseconds(thread_cpu_nanoseconds() - cpu_before_ns_));
}

// One slow answer at most doubles the interval.
void SnapshotPace::note_cost(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds on_cpu) {
  const auto for_server =
      std::min<std::chrono::nanoseconds>({20 * elapsed, 2 * interval(), std::chrono::minutes(10)});
  for_cost_ = std::chrono::duration_cast<Milliseconds>(std::max(100 * on_cpu, for_server));
}

}  // namespace taushim
