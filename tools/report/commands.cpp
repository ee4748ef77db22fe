#include <algorithm>
#include <optional>

#include "core/base/guest.hpp"
#include "tools/commands.hpp"
#include "tools/report/report.hpp"

namespace taushim {
namespace {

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

}  // namespace

void add_report_commands(CLI::App& app) {
  static ReportCommand report;
  static MetadataCommand metadata;
  report.add_to(app);
  metadata.add_to(app);
}

}  // namespace taushim
