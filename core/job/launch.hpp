#pragma once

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
};

/// Nothing if the launcher gives no id, or there is no launcher.
std::optional<Launch> identify_launch(const Environment& environment);

/// A launch that no other process shares.
Launch unique_launch();

}  // namespace taushim
