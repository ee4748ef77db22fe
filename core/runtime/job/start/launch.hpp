#pragma once

#include <ctime>
#include <optional>
#include <string>

#include "core/base/environment.hpp"

namespace taushim {

/// The identity of a launch, which all of its ranks can work out without communicating.
struct Launch {
  /// Differs from launch to launch, and between a job and the jobs that it spawns.
  std::string id;
  /// Used in the folder's name. It is short, and includes the batch job's number if there is one.
  std::string name;
  /// Whether this launcher may have given the same id to an earlier launch.
  bool id_repeats = false;
  /// When the launcher, or else the batch job, began. Zero if neither says.
  std::time_t start = 0;
  /// See `LaunchFile::command_id`.
  std::string command_id;
};

/// Nothing if the launcher gives no id, or there is no launcher.
std::optional<Launch> identify_launch(const Environment& environment);

/// A launch that no other process shares.
Launch unique_launch();

/// A nonzero number that differs from that of every other process.
std::uint64_t unique_number();

/// Sixteen hexadecimal digits that are the same on every node and build, which std::hash does not promise.
std::string digest(std::string_view text);

}  // namespace taushim
