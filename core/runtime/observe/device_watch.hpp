#pragma once

#include <memory>

#include "core/runtime/helpers/helper_thread.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {

/// Keeps the `format::Device` records of this host's accelerators. A thread of its own has `taushim-helper`
/// ask the drivers now and then, so one that stalls or crashes harms neither the program nor our other work.
class DeviceWatch {
 public:
  /// Call this on the main thread.
  explicit DeviceWatch(Recorder& recorder);

  /// Starts the thread once the job shows a sign of a device: a driver's library, or GPUs in its allocation.
  void start_if_needed();
  /// Never waits for a driver.
  void stop() noexcept;

 private:
  class Accounts;

  /// Shared with the thread, which is abandoned if it is asking a driver at the end.
  std::shared_ptr<Accounts> accounts_;
  const bool has_allocation_;
  std::uint64_t loads_ = 0;
  bool has_started_ = false;
  std::unique_ptr<HelperThread> thread_;
};

}  // namespace taushim
