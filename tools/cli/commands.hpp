#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/store/run_paths.hpp"
#include "tools/formats/results.hpp"

// The subcommands, and what they share. One that fails throws.
namespace taushim {

void add_convert_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_env_command(CLI::App& app);
void add_metadata_command(CLI::App& app);
void add_prune_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_runs_command(CLI::App& app);
void add_scaling_command(CLI::App& app);
void add_status_command(CLI::App& app);
void add_trace_command(CLI::App& app);
void add_watch_command(CLI::App& app);

/// Standard output for an empty path or `-`.
inline std::unique_ptr<Output> open_output(const std::string& path) {
  if (path.empty() || path == "-") return std::make_unique<StandardOutput>();
  return std::make_unique<FileOutput>(path);
}

inline void add_run_argument(CLI::App& command, std::string& path) {
  command.add_option("RUN", path,
                     "A run's folder or name, a batch job's id, or a folder for its newest run (default: "
                     "TAUSHIM_DIR, or here)");
}

inline Run open_run(const std::string& path) { return Run(path_of_run(path)); }

/// As `open_run`, but it takes TAU's profiles too.
inline Run results_at(const std::string& path) { return open_results(path_of_run(path)); }

/// Adds `--format` and `--output`. The file's suffix chooses the format, unless that is given.
inline void add_format_options(CLI::App& command, const std::vector<std::string>& formats,
                               std::string& format, std::string& file) {
  const CLI::Option* const given =
      command.add_option("--format", format, "By default, what the suffix of -o says")
          ->transform(CLI::IsMember(formats, CLI::ignore_case))
          ->capture_default_str();
  command.add_option("-o,--output", file, "Write to this file")->each([=, &format](const std::string& path) {
    const std::string suffix = CLI::detail::to_lower(Path(path).extension());
    if (!given->empty() || (suffix != ".html" && suffix != ".htm" && suffix != ".json" && suffix != ".csv"))
      return;
    if (const std::string named = suffix == ".htm" ? "html" : suffix.substr(1);
        std::ranges::count(formats, named) != 0) {
      format = named;
    } else {
      say(fmt::format("{} will hold text, since this command has no {} format", path, named));
    }
  });
}

struct OutputOptions {
  std::string format = "text";
  std::string file;
  std::size_t top = 20;

  void add_to(CLI::App& command, const std::vector<std::string>& formats) {
    add_format_options(command, formats, format, file);
    command.add_option("--top", top, "The most rows in each list of the text format")
        ->check(CLI::Range(1, 1'000'000'000))
        ->capture_default_str();
  }
};

}  // namespace taushim
