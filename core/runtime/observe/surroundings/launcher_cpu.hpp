#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace taushim {

/// The CPU time of the launcher's processes among this one's ancestors. They forward its output, and may take
/// its CPU to do so.
class LauncherCpu {
 public:
  LauncherCpu();
  /// Since this was made. Nothing if no launcher was found.
  [[nodiscard]] std::optional<double> seconds() const;

 private:
  [[nodiscard]] double total() const;

  std::vector<pid_t> processes_;
  double before_ = 0;
};

}  // namespace taushim
