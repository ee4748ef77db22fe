#pragma once

#include <memory>

#include "core/job/snapshots.hpp"
#include "core/record/recorder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {

/// Keeps a rank's file current from MPI_Init to the end of measurement.
class LiveFile {
 public:
  /// The recorder knows its rank by now. Throws if the file cannot be written.
  LiveFile(Recorder& recorder, const Path& path, const Settings& settings);

  /// For a process that may be about to end.
  void bring_up_to_date() noexcept;

 private:
  std::unique_ptr<Snapshots> snapshots_;
};

}  // namespace taushim
