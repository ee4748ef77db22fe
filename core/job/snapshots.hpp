#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/record/recorder.hpp"

namespace taushim {

/// Keeps a rank's file current where it cannot be mapped: a helper thread, which takes no signal and
/// never calls MPI, replaces the file at intervals.
class Snapshots {
 public:
  /// Writes the first one now, and throws if it cannot.
  Snapshots(Recorder& recorder, Path path, std::chrono::milliseconds interval);
  /// None is written after this.
  ~Snapshots();

  /// Spaces snapshots so that a job asks for about 200 files a second at most.
  static std::chrono::milliseconds interval_for(int world_size);

  /// A failure leaves the last one in place.
  void write_now() noexcept;

 private:
  Recorder& recorder_;
  Path path_;
  std::mutex writing_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread helper_;
};

}  // namespace taushim
