#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/runtime/record/live_block.hpp"

namespace taushim {

/// Keeps a rank's file current where it cannot be mapped, by replacing it whole.
class Snapshots {
 public:
  Snapshots(const LiveBlock& block, Path path) : block_(block), path_(std::move(path)) {}

  /// Spaces snapshots so that a job asks for about 200 files a second at most.
  static std::chrono::milliseconds interval_for(int world_size);

  /// If it throws, the last snapshot stays, and says how many calls it lacks.
  void write();

  /// The spacing at which snapshots like the last take 1% of a core.
  [[nodiscard]] std::chrono::milliseconds affordable_interval() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(100 * last_cost_);
  }

  [[nodiscard]] bool has_written() const { return saved_.has_value(); }

 private:
  struct Saved {
    format::Header header;
    std::uint64_t calls;
  };

  void mark_as_behind(std::uint64_t calls) const noexcept;

  const LiveBlock& block_;
  Path path_;
  std::optional<Saved> saved_;
  std::chrono::nanoseconds last_cost_{};
};

}  // namespace taushim
