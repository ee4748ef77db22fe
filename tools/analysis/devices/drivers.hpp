#pragma once

#include "core/base/files.hpp"
#include "core/summary/job_requests.hpp"

// Asks the drivers about the accelerators that this process may use. Only `taushim-helper` does so.
namespace taushim {

/// Nothing if the host has no NVML. Throws, with the cause, if that refuses. `system` is /sys.
std::vector<DeviceReading> read_nvidia_devices(const Path& system);

/// Nothing if the host has no AMD compute driver.
std::vector<DeviceReading> read_amd_devices(const Path& system);

}  // namespace taushim
