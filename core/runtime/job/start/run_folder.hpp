#pragma once

#include <optional>
#include <string_view>

#include "core/base/files.hpp"
#include "core/runtime/job/start/launch.hpp"
#include "core/runtime/job/start/roll_call.hpp"

namespace taushim {

struct RunFolder {
  Path path;
  std::uint64_t run_id = 0;
  /// True for the one process of the launch that made it.
  bool made_here = false;
  /// Nothing if no roll call was asked for, or if it has ended without us.
  std::optional<RollCall> roll;
};

struct FolderRequest {
  Path parent;
  Launch launch;
  /// A number that no other process has, and not zero.
  std::uint64_t own_id = 0;
  /// As for `RollCall::sign`; nothing for no roll call.
  std::optional<std::string> meeting;
  /// How many ranks this process signs for.
  int ranks = 1;
};

/// Finds or makes the launch's folder in `parent`, which exists, and signs its roll, all without
/// communication. It is `taushim-<name>`, or if another launch has that, `taushim-<name>-2` and so on. Throws
/// if none can be made.
///
/// Should ranks end up in different folders all the same, neither roll is full, and each rank works alone.
RunFolder find_run_folder(SharedFiles& files, const FolderRequest& request);

}  // namespace taushim
