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

  /// Resolves PROFILEDIR and TRACEDIR against `start_folder`, and creates them now so that a mistake shows
  /// early. The run's folder is used for any that is unset or unusable.
  static Destinations prepare(const Path& run, const Path& start_folder, const Settings& settings,
                              Notices& notices);

  /// One process of the job calls this, before any rank writes TAU's files.
  void set_earlier_files_aside(const Settings& settings, Notices& notices) const;
};

}  // namespace taushim
