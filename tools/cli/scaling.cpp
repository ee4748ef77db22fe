#include "tools/cli/commands.hpp"
#include "tools/cli/many_runs.hpp"
#include "tools/render/text/scaling_text.hpp"

namespace taushim {
namespace {

struct ScalingCommand {
  std::vector<std::string> runs;
  bool is_weak = false;
  OutputOptions output;

  void add_to(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("scaling", "Show how a job scales, from runs of several sizes");
    command.add_option("RUN", runs, "Runs, folders of runs, or TAU's profiles")->required();
    command.add_flag("--weak", is_weak, "The problem grew with the number of ranks");
    output.add_to(command, {"text", "csv", "json", "html"});
    command.callback([this] { execute(); });
  }

  void execute() const {
    const ScalingSeries series = scaling_series(read_runs(runs), is_weak);
    const auto out = open_output(output.file);
    if (output.format == "text" || output.format == "html") {
      (output.format == "html" ? write_html_scaling : write_text_scaling)(*out, series, output.top);
    } else {
      // CSV and JSON lists have no room for notes, so they go to standard error.
      for (const std::string& note : scaling_notes(series)) say(note);
      (output.format == "csv" ? write_csv_scaling : write_json_scaling)(*out, series);
    }
    out->finish();
  }
};

}  // namespace

void add_scaling_command(CLI::App& app) {
  static ScalingCommand command;
  command.add_to(app);
}

}  // namespace taushim
