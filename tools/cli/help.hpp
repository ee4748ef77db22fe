#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace taushim {

/// Ends each command's help with an example.
void add_examples(CLI::App& app);

/// What was wrong with a command line that `app` refused, the nearest right word, and an example.
std::string explain_mistake(const CLI::App* app, const CLI::Error& error);

}  // namespace taushim
