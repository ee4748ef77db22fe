#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "core/base/output.hpp"
#include "core/format/settings/sources.hpp"
#include "tools/analysis/run.hpp"
#include "tools/formats/results.hpp"

// The subcommands, and what they share. One that fails throws.
namespace taushim {

void add_convert_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_env_command(CLI::App& app);
void add_metadata_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_status_command(CLI::App& app);
void add_trace_command(CLI::App& app);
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

/// As `open_run`, but it takes TAU's profiles too.
inline Run results_at(const std::string& path) {
  return open_results(path.empty() ? settings_here().settings.dir : path);
}

struct OutputOptions {
  std::string format = "text";
  std::string file;
  std::size_t top = 20;

  void add_to(CLI::App& command, const std::vector<std::string>& formats) {
    command.add_option("--format", format)
        ->transform(CLI::IsMember(formats, CLI::ignore_case))
        ->capture_default_str();
    command.add_option("--top", top, "The most rows in each list of the text format")
        ->check(CLI::Range(1, 1'000'000'000))
        ->capture_default_str();
    command.add_option("-o,--output", file, "Write to this file");
  }
};

}  // namespace taushim
