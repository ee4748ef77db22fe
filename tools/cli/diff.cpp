#include "tools/render/diff.hpp"
#include "core/base/text.hpp"
#include "tools/analysis/comparison.hpp"
#include "tools/cli/commands.hpp"

namespace taushim {
namespace {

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

}  // namespace

void add_diff_command(CLI::App& app) {
  static DiffCommand command;
  command.add_to(app);
}

}  // namespace taushim
