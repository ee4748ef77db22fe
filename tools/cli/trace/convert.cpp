#include "tools/cli/trace/trace_options.hpp"

namespace taushim::trace {
namespace {

struct ConvertCommand {
  InputOptions input;
  Conversion conversion;
  std::string output;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("convert", "Write a run or TAU's traces for TAU, OTF2 or Perfetto viewers");
    input.add_to(command);
    add_choice<TraceFormat>(command, "--to", "The format", conversion.format, {"tau", "otf2", "perfetto"})
        ->required();
    command.add_option("-o,--output", output,
                       "A folder, or the .otf2 or Perfetto file (default: the run's folder, or here)");
    input.add_cut_to(command);
    add_layout_option(command, conversion.layout, "the run's own, or native");
    command.add_flag("-q,--quiet", conversion.is_quiet, "Say nothing but warnings");
    command.callback([this] { execute(); });
  }

  void execute() {
    if (output == "-" && conversion.format != TraceFormat::perfetto)
      throw CLI::ValidationError("--output", "this format has several files, so it needs a folder");
    conversion.output = output;
    Input opened = input.open();
    convert(opened, input.cut, conversion);
  }
};

}  // namespace
}  // namespace taushim::trace

void taushim::add_convert_command(CLI::App& app) {
  static trace::ConvertCommand command;
  command.add_to(app);
}
