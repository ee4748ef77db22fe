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

/// Runs `command`, passes our signals on to it, and returns its exit status. If a signal ends it, the same
/// signal ends this process.
int run_to_end(const std::vector<std::string>& command);

}  // namespace taushim
