#include "tools/cli/trace/trace.hpp"

#include "tools/cli/trace/trace_options.hpp"

namespace taushim::trace {
namespace {

struct DumpCommand {
  InputOptions input;
  std::string output;

  void add_to(CLI::App& parent) {
    CLI::App& command = *parent.add_subcommand("dump", "List a trace's events in the order of time");
    input.add_to(command);
    input.add_cut_to(command);
    command.add_option("-o,--output", output, "Write to this file");
    command.callback([this] {
      Input opened = input.open();
      dump(opened, input.cut, *open_output(output));
    });
  }
};

struct MergeCommand {
  InputOptions input;
  std::string output;
  std::string table;
  std::optional<TraceLayout> layout;

  void add_to(CLI::App& parent) {
    CLI::App& command =
        *parent.add_subcommand("merge", "Merge a trace's threads into one file in TAU's format");
    input.add_to(command);
    input.add_cut_to(command);
    command.add_option("-o,--output", output,
                       "The merged trace (default: tau.trc in the run's folder, or here)");
    command.add_option("--events-output", table, "Its event table (default: the same name, ending in .edf)");
    add_layout_option(command, layout, "native");
    command.callback([this] { execute(); });
  }

  void execute() const {
    Input opened = input.open();
    const Path folder = opened.run() != nullptr ? opened.run()->folder() : Path();
    const Path records = output.empty() ? folder / "tau.trc" : Path(output);
    const bool is_stream = output == "-" || is_other(records);
    const Path beside = is_stream ? "tau.edf" : Path(records).replace_extension(".edf");
    const Path events = table.empty() ? beside : Path(table);
    if (events == records)
      throw CLI::ValidationError("--output", "the trace and its event table need two names");
    if (const TauTraces* const files = opened.tau_files()) {
      std::error_code ignored;
      for (const Path& path : files->paths) {
        if (equivalent(path, records, ignored))
          throw std::runtime_error(path.native() +
                                   " is both an input and the output; choose another with -o");
      }
    }
    const auto records_out = open_output(records);
    merge(opened, input.cut, layout.value_or(TraceLayout::native), *records_out, *open_output(events));
  }
};

struct CheckCommand {
  InputOptions input;
  std::optional<Nanoseconds> tolerance;

  void add_to(CLI::App& parent) {
    CLI::App& command = *parent.add_subcommand(
        "check", "Fail on broken nesting, broken order of time or a receive before its send");
    input.add_to(command);
    add_parsed_option(command, "--tolerance",
                      "How far a receive may precede its send (default: 1ms for a run, 0 for TAU's files)",
                      [this](auto& text) { tolerance = nanoseconds_in(text); });
    command.callback([this] { execute(); });
  }

  void execute() const {
    // The check sees a run's times before receives are moved, so the error of clock alignment remains.
    constexpr Nanoseconds kErrorOfAlignedClocks = 1'000'000;
    Input opened = input.open();
    StandardOutput out;
    if (!check(opened, tolerance.value_or(opened.run() != nullptr ? kErrorOfAlignedClocks : 0), out))
      throw std::runtime_error("the trace is broken");
  }
};

}  // namespace
}  // namespace taushim::trace

void taushim::add_trace_command(CLI::App& app) {
  static trace::DumpCommand dump;
  static trace::MergeCommand merge;
  static trace::CheckCommand check;
  CLI::App& parent = *app.add_subcommand("trace", "List, merge or check a run's trace or TAU's trace files");
  parent.require_subcommand(1);
  dump.add_to(parent);
  merge.add_to(parent);
  check.add_to(parent);
}
