#pragma once

#include "core/settings/values.hpp"
#include "tools/cli/commands.hpp"
#include "tools/formats/conversions.hpp"

// The options that `convert` and the `trace` commands share.
namespace taushim::trace {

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

inline Nanoseconds nanoseconds_in(std::string_view text) {
  const auto microseconds = static_cast<Nanoseconds>(parse_duration(text, std::chrono::seconds(1)).count());
  return std::min(microseconds, UINT64_MAX / 1000) * 1000;
}

template <class Choice, class Target>
CLI::Option* add_choice(CLI::App& command, const std::string& name, const std::string& help, Target& chosen,
                        const std::vector<std::string>& words) {
  const auto choose = [&chosen, words](const std::string& word) {
    chosen = static_cast<Choice>(std::find(words.begin(), words.end(), word) - words.begin());
  };
  return command.add_option_function<std::string>(name, choose, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case));
}

inline void add_layout_option(CLI::App& command, std::optional<TraceLayout>& layout, std::string_view usual) {
  add_choice<TraceLayout>(command, "--layout", fmt::format("Of TAU's records (default: {})", usual), layout,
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
    if (given.empty()) given.push_back(path_of_run(""));
    return {given, {tables.begin(), tables.end()}};
  }
};

}  // namespace taushim::trace
