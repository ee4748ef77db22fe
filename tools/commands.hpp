#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "core/base/output.hpp"
#include "core/settings/sources.hpp"
#include "tools/run.hpp"

// The subcommands, and what they share. One that fails throws.
namespace taushim {

void add_report_commands(CLI::App& app);
void add_status_command(CLI::App& app);
void add_trace_commands(CLI::App& app);
void add_watch_command(CLI::App& app);

/// Standard output for an empty path or `-`.
inline std::unique_ptr<Output> open_output(const std::string& path) {
  if (path.empty() || path == "-") return std::make_unique<StandardOutput>();
  return std::make_unique<FileOutput>(path);
}

inline ParsedSettings settings_here() { return load_settings(current_environment(), {}); }

inline void add_run_argument(CLI::App& command, std::string& path) {
  command.add_option("RUN", path,
                     "A run's folder, or its parent for the newest run (default: TAUSHIM_DIR, or here)");
}

inline Run open_run(const std::string& path) {
  return Run(path.empty() ? settings_here().settings.dir : path);
}

}  // namespace taushim
