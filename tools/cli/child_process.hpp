#pragma once

#include <string>
#include <vector>

// Runs the user's command so that its signals and exit status are as they would be without us.
namespace taushim {

/// The statuses with which a shell reports a command that it could not start.
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

/// Replaces this process with `command`. If that fails, it says why and exits as a shell would.
[[noreturn]] void become(std::vector<std::string> command);

struct ChildEnd {
  /// From waitpid.
  int wait_status = 0;
  /// The last signal that asked us to end meanwhile, or zero.
  int signal_received = 0;

  /// As a shell gives it.
  [[nodiscard]] int status() const;
  /// Ends this process in the same way, by the same status or signal.
  [[noreturn]] void imitate() const;
};

/// Runs `command`, and passes our signals on to it. They stay blocked afterwards.
ChildEnd run_to_end(const std::vector<std::string>& command);

/// What a command prints. Empty if it cannot be run, or takes longer than `seconds`.
std::string output_of(const std::vector<std::string>& command, unsigned seconds);

}  // namespace taushim
