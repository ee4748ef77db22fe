#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <optional>

#include "core/base/guest.hpp"
#include "core/settings/sources.hpp"
#include "tools/env.hpp"
#include "tools/launcher.hpp"
#include "tools/report.hpp"

namespace taushim {
namespace {

constexpr int kUsageError = 2;

std::unique_ptr<Output> open_output(const std::string& path) {
  if (path.empty() || path == "-") return std::make_unique<StandardOutput>();
  return std::make_unique<FileOutput>(path);
}

ParsedSettings settings_here() { return load_settings(current_environment(), {}); }

void add_run_argument(CLI::App& command, std::string& path) {
  command.add_option("RUN", path,
                     "A run's folder, or its parent for the newest run (default: TAUSHIM_DIR, or here)");
}

Run open_run(const std::string& path) { return Run(path.empty() ? settings_here().settings.dir : path); }

struct ReportCommand {
  std::string run;
  std::string format = "text";
  std::string table;
  std::string output;
  std::size_t top = 20;

  void add_to(CLI::App& app) {
    std::vector<std::string> tables;
    for (const Table& each : report_tables()) tables.emplace_back(each.name);
    CLI::App& command = *app.add_subcommand("report", "Show what a run measured");
    add_run_argument(command, run);
    command.add_option("--format", format)
        ->transform(CLI::IsMember({"text", "json", "csv"}, CLI::ignore_case))
        ->capture_default_str();
    command.add_option("--table", table, "One table alone (default for csv: calls)")
        ->transform(CLI::IsMember(tables, CLI::ignore_case));
    command.add_option("--top", top, "The most rows in each list of the text report")
        ->check(CLI::Range(1, 1'000'000'000))
        ->capture_default_str();
    command.add_option("-o,--output", output, "Write to this file");
    command.callback([this] { execute(); });
  }

  void execute() const {
    Run opened = open_run(run);
    const Survey survey(opened);
    const auto tables = report_tables();
    const auto named =
        std::find_if(tables.begin(), tables.end(), [&](auto& each) { return each.name == table; });
    const Table* const only = named == tables.end() ? nullptr : &*named;
    const auto out = open_output(output);
    if (format == "json") {
      write_json_report(*out, opened, survey, only);
    } else if (format == "text" && only == nullptr) {
      write_text_report(*out, opened, survey, top);
    } else {
      // A bare table has no place for these.
      for (const std::string& note : survey.notes()) say(note);
      (format == "csv" ? write_csv_table : write_text_table)(*out, opened,
                                                             only != nullptr ? *only : tables.front());
    }
    out->finish();
  }
};

struct MetadataCommand {
  std::string run;
  std::optional<int> rank;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("metadata", "Show the metadata that differs across ranks, or one rank's");
    add_run_argument(command, run);
    command.add_option("--rank", rank, "Show this rank's full set");
    command.callback([this] { execute(); });
  }

  void execute() const {
    Run opened = open_run(run);
    StandardOutput out;
    if (rank) {
      const RankData data = opened.read_rank(*rank);
      const auto missing = opened.missing_ranks();
      if (data.inherits_metadata && !missing.empty() && missing.front() == 0) {
        say("rank 0's file is missing, and with it the pairs that all ranks share");
      }
      write_pairs(out, data.metadata);
    } else {
      MetadataView view;
      opened.for_each_rank([&](const RankData& data) { view.add(data); });
      view.write_differences(out);
    }
    out.finish();
  }
};

struct EnvCommand {
  bool markdown = false;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("env", "List the settings, with the values that a job started here would use");
    command.add_flag("--markdown", markdown, "Print the reference table, with the defaults");
    command.callback([this] { execute(); });
  }

  void execute() const {
    const ParsedSettings parsed = settings_here();
    StandardOutput out;
    markdown ? write_settings_reference(out) : write_settings(out, parsed.settings);
    out.finish();
    for (const std::string& complaint : parsed.complaints) say(complaint);
  }
};

int run_command_line(int argc, char** argv) {
  CLI::App app("Profiles and traces MPI programs without recompiling them.", "taushim");
  app.set_version_flag("--version", "taushim " TAUSHIM_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& run =
      *app.add_subcommand("run", "Run a command with the shim preloaded: taushim run -- mpirun -n 4 ./app");
  ReportCommand report;
  MetadataCommand metadata;
  EnvCommand env;
  report.add_to(app);
  metadata.add_to(app);
  env.add_to(app);

  // The command is the user's, so none of its words may be taken for one of our options.
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() > 1 && words[0] == "run" && (words[1] == "--" || !words[1].starts_with('-'))) {
    words.erase(words.begin(), words.begin() + (words[1] == "--" ? 2 : 1));
    if (!words.empty()) return run_with_shim(std::move(words));
    argc = 2;
  }
  run.callback([] { throw CLI::RequiredError("A command to run"); });
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace taushim

int main(int argc, char** argv) {
  try {
    return taushim::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    taushim::say(error.what());
    return 1;
  }
}
