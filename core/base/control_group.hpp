#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The limits that a batch system or a container has set for this process. Of its own control group and those
// above it, the tightest counts.
namespace taushim {

struct MemoryGroup {
  double limit_bytes = 0;
  std::string events_file;

  /// Nothing unless a group allows less than the host has.
  static std::optional<MemoryGroup> of_this_process();
  /// How many of its processes the kernel has killed for lack of memory.
  [[nodiscard]] std::uint32_t oom_kills() const;
};

double memory_of_host();
/// Infinity if there is no limit.
double cpus_of_control_group();

}  // namespace taushim
