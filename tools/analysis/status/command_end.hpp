#pragma once

#include <optional>

#include "core/base/files.hpp"

namespace taushim::status {

/// How the command of `taushim run` failed. It is stored with the last run that the command made.
struct CommandEnd {
  /// Seconds since the epoch.
  double time = 0;
  /// As a shell gives it: 128 more than the signal, if one ended the command.
  int status = 0;
  /// The last signal that `taushim run` itself got, or zero.
  int signal_received = 0;
  /// Whether the command is a launcher. The status of a script may be that of any of its steps.
  bool is_launcher = false;
  /// Whether the kernel killed a process of the command's control group for lack of memory meanwhile.
  bool saw_oom_kill = false;
  /// Whether the batch system, or `timeout`, says that the time was up.
  bool is_out_of_time = false;

  void save(const Path& run) const;
  /// Nothing if the run has no such file that can be read.
  static std::optional<CommandEnd> of(const Path& run);
};

}  // namespace taushim::status
