#include <optional>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "tools/commands.hpp"
#include "tools/report/diff/comparison.hpp"
#include "tools/report/diff/diff.hpp"
#include "tools/report/tables.hpp"

namespace taushim {
namespace {

Run results_at(const std::string& path) {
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

struct ReportCommand {
  std::string run;
  std::string table;
  OutputOptions output;

  void add_to(CLI::App& app) {
    std::vector<std::string> tables;
    for (const Table& each : report_tables()) tables.emplace_back(each.name);
    CLI::App& command = *app.add_subcommand("report", "Show why a run was slow, and what it measured");
    add_run_argument(command, run);
    output.add_to(command, {"text", "json", "csv", "html"});
    command.add_option("--table", table, "One table alone (default for csv: calls)")
        ->transform(CLI::IsMember(tables, CLI::ignore_case));
    command.callback([this] { execute(); });
  }

  [[nodiscard]] const Table* chosen_table() const {
    for (const Table& each : report_tables()) {
      if (each.name == table) return &each;
    }
    return output.format == "csv" ? report_tables().data() : nullptr;
  }

  void execute() const {
    const std::string& format = output.format;
    const Table* const only = chosen_table();
    if (format == "html" && only != nullptr)
      throw CLI::ValidationError("--table", "the page always has every table");
    Report report(results_at(run), output.top);
    if (only == nullptr || only->needs_analysis || format == "json") report.analyze();
    const auto out = open_output(output.file);
    if (format == "json") {
      write_json_report(*out, report, only);
    } else if (only == nullptr) {
      (format == "html" ? write_html_report : write_text_report)(*out, report);
    } else {
      // A bare table has no place for these.
      for (const std::string& note : report.survey.notes) say(note);
      (format == "csv" ? write_csv_table : write_text_table)(*out, report, *only);
    }
    out->finish();
  }
};

struct DiffCommand {
  std::string before;
  std::string after;
  std::string fail_over;
  OutputOptions output;

  void add_to(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("diff", "Show what changed between two runs");
    command.add_option("A", before, "The earlier run, or TAU's profiles")->required();
    command.add_option("B", after, "The later one")->required();
    output.add_to(command, {"text", "json"});
    command
        .add_option("--fail-over", fail_over, "Exit with status 1 if B ran longer than A by more than this")
        ->type_name("PERCENT")
        ->check([](const std::string& text) {
          return parse_percentage(text)
                     ? ""
                     : fmt::format("{} is not a percentage such as 10% or 2.5%", printable(text));
        });
    command.callback([this] { execute(); });
  }

  void execute() const {
    const Report a(open_results(before), output.top);
    const Report b(open_results(after), output.top);
    const auto out = open_output(output.file);
    (output.format == "json" ? write_json_diff : write_text_diff)(*out, a, b);
    out->finish();
    const auto tolerance = parse_percentage(fail_over);
    const auto failure =
        tolerance ? regression(a.survey.summary, b.survey.summary, *tolerance) : std::nullopt;
    if (failure) throw std::runtime_error(*failure);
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
    Run opened = results_at(run);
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

}  // namespace

void add_report_commands(CLI::App& app) {
  static ReportCommand report;
  static MetadataCommand metadata;
  static DiffCommand diff;
  report.add_to(app);
  diff.add_to(app);
  metadata.add_to(app);
}

}  // namespace taushim
