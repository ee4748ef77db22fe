#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace taushim {

/// Removes the command from the words of `taushim run [OPTIONS] -- COMMAND`, and returns it. It is the
/// user's, so none of its words may be taken for one of our options.
std::vector<std::string> take_users_command(std::vector<std::string>& words);

/// `taushim run` ends the process as `command` ends.
void add_run_command(CLI::App& app, std::vector<std::string> command);

}  // namespace taushim
