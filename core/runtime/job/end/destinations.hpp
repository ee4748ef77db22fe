#pragma once

#include "core/base/files.hpp"
#include "core/runtime/messages/notices.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Where a rank's results go. The paths are absolute, since the application may change directory; an empty
/// one means nowhere.
struct Destinations {
  Path run;
  Path profiles;
  Path traces;

  /// PROFILEDIR and TRACEDIR, taken from `start_folder` and made now, so that a mistake shows early.
  /// Where one is not set or cannot be used, the run's folder serves.
  static Destinations prepare(const Path& run, const Path& start_folder, const Settings& settings,
                              Notices& notices);

  /// For one process of the job to call, before any rank writes.
  void set_earlier_files_aside(const Settings& settings, Notices& notices) const;
};

}  // namespace taushim
