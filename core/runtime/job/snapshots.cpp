#include "core/runtime/job/snapshots.hpp"

#include <fcntl.h>

#include <algorithm>

#include "core/format/folder/joint_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"
#include "core/runtime/record/live_copy.hpp"

namespace taushim {
namespace {

std::uint64_t calls_in_block(std::string_view block) {
  format::take<format::Header>(block);
  return calls_in_records(block);
}

}  // namespace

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

void mark_snapshot_as_behind(const Path& path, const LiveBlock& block) noexcept {
  try {
    const std::string own = block.copy();
    std::string_view front = own;
    JointFile file(path, O_RDWR);
    const auto part = file.part_of(format::take<format::Header>(front).rank);
    const auto saved = part ? file.read(*part) : std::nullopt;
    if (!saved) return;
    const std::uint64_t calls = calls_in_block(own);
    file.mark_as_behind(*part, calls - std::min(calls, calls_in_block(*saved)));
  } catch (const std::exception&) {
    // The snapshot is then just old.
  }
}

}  // namespace taushim
