#include "core/job/snapshots.hpp"

#include <algorithm>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"

namespace taushim {

Snapshots::Snapshots(Recorder& recorder, Path path, std::chrono::milliseconds interval)
    : recorder_(recorder), path_(std::move(path)) {
  write_file(path_, recorder_.block().copy());
  const SignalsBlocked inherited_by_helper;
  helper_ = std::thread([this, interval] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, interval, [this] { return stopping_; })) write_now();
  });
}

Snapshots::~Snapshots() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  helper_.join();
}

std::chrono::milliseconds Snapshots::interval_for(int world_size) {
  return std::chrono::milliseconds(std::max(2000LL, 5LL * world_size));
}

void Snapshots::write_now() noexcept {
  const std::lock_guard lock(writing_);
  try {
    recorder_.stamp_clock();
    write_file(path_, recorder_.block().copy());
  } catch (const std::exception&) {
    // The final write reports a lasting fault.
  }
}

}  // namespace taushim
