#include <optional>

#include "core/base/guest.hpp"
#include "tools/analysis/run/run_part.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/trace/trace_options.hpp"
#include "tools/render/empty_tables.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/tables.hpp"

namespace taushim {
namespace {

struct ReportCommand {
  std::string run;
  std::string table;
  OutputOptions output;
  RunPart part;
  bool without_source = false;
  bool is_brief = false;

  void add_to(CLI::App& app) {
    std::vector<std::string> tables;
    for (const Table& each : report_tables()) tables.emplace_back(each.name);
    CLI::App& command = *app.add_subcommand("report", "Show why a run was slow, and what it measured");
    add_run_argument(command, run);
    output.add_to(command, {"text", "json", "csv", "html"});
    command.add_option("--table", table, "One table alone (default for csv: calls)")
        ->transform(CLI::IsMember(tables, CLI::ignore_case));
    add_part_options(command);
    command.add_flag("--no-source", without_source, "Leave source lines out of the page");
    command
        .add_flag("--brief", is_brief, "Only the verdict, as text; of each run, if RUN is a batch job's id")
        ->excludes("--table", "--format");
    command.callback([this] { is_brief ? write_verdicts() : execute(); });
  }

  void add_part_options(CLI::App& command) {
    const auto seconds_in = [](const std::string& text) {
      return static_cast<double>(trace::nanoseconds_in(text)) / 1e9;
    };
    trace::add_parsed_option(command, "--from", "Only from this time after MPI_Init, as in 30s",
                             [=, this](auto& text) { part.from = seconds_in(text); });
    trace::add_parsed_option(command, "--until", "Only until this time after MPI_Init, as in 2m",
                             [=, this](auto& text) { part.until = seconds_in(text); });
    trace::add_parsed_option(command, "--rank,--ranks", "Only these ranks, as in 0-3,7", [this](auto& text) {
      part.has_rank = [list = trace::RankList(text)](int rank) { return list.contains(rank); };
    });
  }

  [[nodiscard]] const Table* chosen_table() const {
    for (const Table& each : report_tables()) {
      if (each.name == table) return &each;
    }
    return output.format == "csv" ? report_tables().data() : nullptr;
  }

  void write_verdicts() const {
    constexpr std::size_t kMostRuns = 5;
    const std::vector<Path> runs = paths_of_runs(run);
    const auto out = open_output(output.file);
    if (runs.size() > kMostRuns)
      out->print("taushim: these are the last {} of {} runs; `taushim runs --job {}` lists all\n", kMostRuns,
                 runs.size(), run);
    for (const Path& path : std::span(runs).last(std::min(kMostRuns, runs.size())))
      write_brief_report(*out, Report(open_results(path), output.top, part));
    out->finish();
  }

  void execute() const {
    const std::string& format = output.format;
    const Table* const only = chosen_table();
    if (format == "html" && only != nullptr)
      throw CLI::ValidationError("--table", "the page always has every table");
    if (part.until && *part.until <= part.from.value_or(0))
      throw CLI::ValidationError("--until", "it must lie after --from, or after the start");
    Report report(results_at(run), output.top, part, format == "html" ? Columns::with : Columns::without);
    if (only == nullptr || only->needs_analysis() || format == "json") report.analyze();
    const auto out = open_output(output.file);
    if (format == "json") {
      write_json_report(*out, report, only);
    } else if (format == "html") {
      write_html_report(*out, report, !without_source);
    } else if (only == nullptr) {
      write_text_report(*out, report);
    } else {
      // A table alone has no room for notes, so they go to standard error.
      for (const std::string& note : notes_of(report)) say(note);
      (format == "csv" ? write_csv_table : write_text_table)(*out, report, *only);
    }
    out->finish();
    if (const auto advice = only != nullptr ? advice_if_empty(report, *only) : std::nullopt) say(*advice);
  }
};

}  // namespace

void add_report_command(CLI::App& app) {
  static ReportCommand command;
  command.add_to(app);
}

}  // namespace taushim
