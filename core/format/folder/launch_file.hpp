#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

namespace taushim {

/// `taushim run` sets this, so that it can tell its own runs from others in the same folder.
constexpr const char* kCommandIdVariable = "TAUSHIM_COMMAND_ID";

/// The contents of a run's launch file, one field on each line.
struct LaunchFile {
  /// The id derived from the launcher's variables. A later launch may have the same id.
  std::string launch_id;
  /// In nanoseconds since the epoch.
  std::int64_t start = 0;
  /// A unique number, chosen when the folder was made. Zero in a run that has none.
  std::uint64_t run_id = 0;
  /// Identifies the `taushim run` that started the job, if one did.
  std::string command_id;

  [[nodiscard]] std::string text() const;
  /// A field keeps its default if its line is missing or damaged.
  static LaunchFile parse(std::string_view text);
  static LaunchFile of(const Path& run);
};

}  // namespace taushim
