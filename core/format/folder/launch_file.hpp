#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

namespace taushim {

/// What a run's launch file holds, a line each.
struct LaunchFile {
  /// What the launcher told the ranks. A later launch may have the same.
  std::string launch_id;
  /// In nanoseconds since the epoch.
  std::int64_t start = 0;
  /// Drawn when the folder was made. Zero in a run that has none.
  std::uint64_t run_id = 0;

  [[nodiscard]] std::string text() const;
  /// Lines that are missing or damaged leave their defaults.
  static LaunchFile parse(std::string_view text);
  static LaunchFile of(const Path& run);
};

}  // namespace taushim
