#pragma once

#include <ctime>
#include <optional>
#include <string>

#include "core/base/environment.hpp"

namespace taushim {

/// What the ranks of one launch can agree on without talking.
struct Launch {
  /// Differs from launch to launch, and between a job and the jobs that it spawns.
  std::string id;
  /// For the folder: short, and with the batch job's number where there is one.
  std::string name;
  /// Whether an earlier launch may have had this id after all.
  bool id_repeats = false;
  /// When the launcher, or else the batch job, began. Zero if neither says.
  std::time_t start = 0;
};

/// Nothing if the launcher gives no id, or there is no launcher.
std::optional<Launch> identify_launch(const Environment& environment);

/// A launch that no other process shares.
Launch unique_launch();

/// A number that no other process draws, and not zero.
std::uint64_t unique_number();

/// Sixteen hexadecimal digits that are the same on every node and build, which std::hash does not promise.
std::string digest(std::string_view text);

}  // namespace taushim
