#include "tools/commands.hpp"

#include <map>
#include <optional>

#include "core/settings/values.hpp"
#include "tools/trace/actions.hpp"

namespace taushim::trace {
namespace {

// `read` throws std::invalid_argument, which says what was expected.
template <class Read>
CLI::Option* add_parsed_option(CLI::App& command, const std::string& name, const std::string& help,
                               Read read) {
  const auto parse = [name, read](const std::string& text) {
    try {
      read(text);
    } catch (const std::invalid_argument& expected) {
      throw CLI::ValidationError(name, fmt::format("expected {}, not '{}'", expected.what(), text));
    }
  };
  return command.add_option_function<std::string>(name, parse, help);
}

Nanoseconds nanoseconds_in(std::string_view text) {
  const auto microseconds = static_cast<Nanoseconds>(parse_duration(text, std::chrono::seconds(1)).count());
  return std::min(microseconds, UINT64_MAX / 1000) * 1000;
}

template <class Choice>
CLI::Option* add_choice(CLI::App& command, const std::string& name, const std::string& help, Choice& chosen,
                        const std::vector<std::string>& words) {
  const auto choose = [&chosen, words](const std::string& word) {
    chosen = static_cast<Choice>(std::find(words.begin(), words.end(), word) - words.begin());
  };
  return command.add_option_function<std::string>(name, choose, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case));
}

void add_layout_option(CLI::App& command, TraceLayout& layout) {
  add_choice(command, "--layout", "Of TAU's records (default: native)", layout,
             {"native", "32-little", "32-big", "64-little", "64-big"});
}

struct InputOptions {
  std::vector<std::string> paths;
  std::vector<std::string> tables;
  Cut cut;

  void add_to(CLI::App& command) {
    command.add_option("INPUT", paths,
                       "A run's folder or its parent, TAU's .trc files, or a folder of them (default: "
                       "TAUSHIM_DIR, or here)");
    command
        .add_option("-e,--events", tables,
                    "The .edf of all .trc files, or of each in turn (default: the one beside it)")
        ->allow_extra_args(false);
  }

  void add_cut_to(CLI::App& command) {
    add_parsed_option(command, "--ranks", "Only these, as in 0-3,7",
                      [this](auto& text) { cut.ranks = RankList(text); });
    add_parsed_option(command, "--from", "Only from this time after the start, as in 1.5 or 200ms",
                      [this](auto& text) { cut.window.from = nanoseconds_in(text); });
    add_parsed_option(command, "--until", "Only until this time after the start",
                      [this](auto& text) { cut.window.until = nanoseconds_in(text); });
  }

  [[nodiscard]] Input open() const {
    if (cut.window.until < cut.window.from) throw CLI::ValidationError("--until", "it lies before --from");
    std::vector<Path> given(paths.begin(), paths.end());
    if (given.empty()) given.emplace_back(settings_here().settings.dir);
    return {given, {tables.begin(), tables.end()}};
  }
};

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
  TraceLayout layout = TraceLayout::native;

  void add_to(CLI::App& parent) {
    CLI::App& command =
        *parent.add_subcommand("merge", "Merge a trace's threads into one file in TAU's format");
    input.add_to(command);
    input.add_cut_to(command);
    command.add_option("-o,--output", output,
                       "The merged trace (default: tau.trc in the run's folder, or here)");
    command.add_option("--events-output", table, "Its event table (default: the same name, ending in .edf)");
    add_layout_option(command, layout);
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
    merge(opened, input.cut, layout, *records_out, *open_output(events));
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
    // A run's times are only aligned as yet; every timeline that is made from them is corrected further.
    constexpr Nanoseconds kErrorOfAlignedClocks = 1'000'000;
    Input opened = input.open();
    StandardOutput out;
    if (!check(opened, tolerance.value_or(opened.run() != nullptr ? kErrorOfAlignedClocks : 0), out))
      throw std::runtime_error("the trace is broken");
  }
};

struct ConvertCommand {
  InputOptions input;
  Conversion conversion;
  std::string output;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("convert", "Write a run or TAU's traces for TAU, OTF2 or Perfetto viewers");
    input.add_to(command);
    add_choice(command, "--to", "The format", conversion.format, {"tau", "otf2", "perfetto"})->required();
    command.add_option("-o,--output", output,
                       "A folder, or the .otf2 or Perfetto file (default: the run's folder, or here)");
    input.add_cut_to(command);
    add_layout_option(command, conversion.layout);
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

void taushim::add_trace_commands(CLI::App& app) {
  static trace::ConvertCommand convert;
  static trace::DumpCommand dump;
  static trace::MergeCommand merge;
  static trace::CheckCommand check;
  convert.add_to(app);
  CLI::App& parent = *app.add_subcommand("trace", "List, merge or check a run's trace or TAU's trace files");
  parent.require_subcommand(1);
  dump.add_to(parent);
  merge.add_to(parent);
  check.add_to(parent);
}
