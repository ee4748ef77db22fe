#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/record/live_block.hpp"

namespace taushim {

/// Keeps a rank's file current where it cannot be mapped, by replacing it whole.
class Snapshots {
 public:
  Snapshots(const LiveBlock& block, Path path) : block_(block), path_(std::move(path)) {}

  /// Spaces snapshots so that a job asks for about 200 files a second at most.
  static std::chrono::milliseconds interval_for(int world_size);

  /// If it throws, the last snapshot stays, and says how many calls it lacks.
  void write();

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
};

}  // namespace taushim
