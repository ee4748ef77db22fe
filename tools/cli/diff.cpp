#include "tools/render/text/diff.hpp"
#include "core/base/text.hpp"
#include "tools/analysis/compare/comparison.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/many_runs.hpp"

namespace taushim {
namespace {

struct DiffCommand {
  std::string first;
  std::string second;
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::string fail_over;
  OutputOptions output;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("diff", "Show what changed between two runs, or two sets of repeats");
    CLI::Option* const a = command.add_option("A", first, "The earlier run, or TAU's profiles");
    a->needs(command.add_option("B", second, "The later one"));
    CLI::Option* const earlier =
        command.add_option("--before", before, "In place of A: repeats, or folders of them");
    CLI::Option* const later = command.add_option("--after", after, "In place of B");
    earlier->type_name("RUN")->excludes(a)->needs(later);
    later->type_name("RUN")->excludes(a)->needs(earlier);
    output.add_to(command, {"text", "json"});
    command
        .add_option("--fail-over", fail_over,
                    "Exit with status 1 if B ran longer than A by more than this, beyond the noise")
        ->type_name("PERCENT")
        ->check([](const std::string& text) {
          return parse_percentage(text)
                     ? ""
                     : fmt::format("{} is not a percentage such as 10% or 2.5%", printable(text));
        });
    command.callback([this] { execute(); });
  }

  void execute() const {
    if (first.empty() && before.empty()) throw CLI::RequiredError("A and B, or --before and --after,");
    const RepeatedRuns a = before.empty() ? RepeatedRuns{read_run(path_of_run(first))} : read_runs(before);
    const RepeatedRuns b = after.empty() ? RepeatedRuns{read_run(path_of_run(second))} : read_runs(after);
    const auto out = open_output(output.file);
    output.format == "json" ? write_json_diff(*out, a, b) : write_text_diff(*out, a, b, output.top);
    out->finish();
    const auto tolerance = parse_percentage(fail_over);
    const auto failure = tolerance ? regression(a, b, *tolerance) : std::nullopt;
    if (failure) throw std::runtime_error(*failure);
  }
};

}  // namespace

void add_diff_command(CLI::App& app) {
  static DiffCommand command;
  command.add_to(app);
}

}  // namespace taushim
