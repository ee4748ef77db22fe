#pragma once

#include "core/summary/job_summary.hpp"

namespace taushim {

/// An accelerator, and the job's ranks on it. It refers to the job's summary.
struct DeviceUse {
  const DeviceData* device;
  std::vector<int> ranks;
  /// Those of them that may not run on any CPU near the device.
  std::vector<int> far_ranks;

  /// NaN if unknown.
  [[nodiscard]] double busy_share() const {
    return device->seconds > 0 ? device->busy_seconds / device->seconds : NAN;
  }
  /// No process of any job was seen on it, nor any work.
  [[nodiscard]] bool is_free() const;
};

/// In the order of their hosts. In a container a driver gives the host's process ids, so no ranks are found.
std::vector<DeviceUse> device_uses_of(const JobSummary& job);

/// The mean busy share of the devices that have ranks. NaN if unknown.
double busy_share_of(const std::vector<DeviceUse>& uses);

}  // namespace taushim
