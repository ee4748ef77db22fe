#include "tools/cli/help.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "core/base/spelling.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

using Names = std::vector<std::string>;

std::string example_of(std::string_view command) {
  constexpr auto kExamples = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"report", "report taushim-1234 --table sites -o sites.csv"},
      {"runs", "runs /var/taushim --by user --since 30d"},
      {"prune", "prune /var/taushim --older-than 90d --dry-run"},
      {"scaling", "scaling taushim-n2 taushim-n4 taushim-n8 -o scaling.html"},
      {"diff", "diff --before old/ --after new/ --fail-over 5%"},
      {"metadata", "metadata taushim-1234 --rank 0"},
      {"status", "status taushim-1234"},
      {"watch", "watch taushim-1234"},
      {"convert", "convert taushim-1234 --to perfetto"},
      {"trace", "trace dump taushim-1234 --ranks 0-3"},
      {"dump", "trace dump taushim-1234 --ranks 0-3"},
      {"merge", "trace merge taushim-1234 -o tau.trc"},
      {"check", "trace check taushim-1234"},
      {"env", "env"},
  });
  std::string_view example = "run --name first -- mpirun -n 4 ./app";
  for (const auto& [name, words] : kExamples) {
    if (name == command) example = words;
  }
  return fmt::format("Example: taushim {}", example);
}

// Empty if none is near.
std::string nearest_of(const Names& names, std::string_view word) {
  const std::string typed = upper_case(word);
  std::string nearest;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& name : names) {
    const std::string right = upper_case(name);
    // One is the start of the other, or they have a stem in common, as `scale` and `scaling` do.
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(typed, right).in1 - typed.begin());
    const bool is_part = typed.size() > 2 && shared >= std::min<std::size_t>({4, typed.size(), right.size()});
    const std::size_t distance = std::min(edit_distance(typed, right), is_part ? 2 : SIZE_MAX);
    if (distance >= std::min({least, typed.size(), right.size()})) continue;
    least = distance;
    nearest = name;
  }
  return nearest;
}

std::string no_such(std::string_view kind, std::string_view word, const Names& names,
                    std::string_view dashes = "") {
  const std::string nearest =
      nearest_of(names, word.substr(std::min(word.find_first_not_of('-'), word.size())));
  const std::string all = fmt::format("{}{}", dashes, fmt::join(names, fmt::format(", {}", dashes)));
  return fmt::format("there is no {} {}{}\nChoose from: {}", kind, printable(word),
                     nearest.empty() ? "" : fmt::format("; did you mean {}{}?", dashes, nearest), all);
}

Names commands_of(const CLI::App& app) {
  Names names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

std::optional<std::string> wrong_choice(const CLI::App& command, const CLI::Error& error) {
  for (const CLI::Option* option : command.get_options()) {
    // The library tells an option's choices only in its type, as `TEXT:{text,json}`.
    const std::string type = option->get_type_name();
    const std::size_t open = type.find('{');
    if (open == std::string::npos || option->empty() ||
        !std::string_view(error.what()).starts_with(option->get_name() + ":"))
      continue;
    const std::string list = type.substr(open + 1, type.find('}') - open - 1);
    const std::vector<std::string_view> choices = split(list, ',');
    const std::string& typed = option->results().back();
    if (std::ranges::none_of(choices, [&](auto choice) { return upper_case(choice) == upper_case(typed); }))
      return no_such(option->get_name(), typed, {choices.begin(), choices.end()});
  }
  return std::nullopt;
}

std::optional<std::string> wrong_flag(const CLI::App& command, const Names& unused) {
  const auto flag =
      std::ranges::find_if(unused, [](auto& word) { return word.starts_with('-') && word != "--"; });
  if (flag == unused.end()) return std::nullopt;
  Names flags;
  for (const CLI::Option* option : command.get_options())
    flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
  return no_such("option", flag->substr(0, flag->find('=')), flags, "--");
}

}  // namespace

void add_examples(CLI::App& app) {
  std::vector<CLI::App*> commands = {&app};
  while (!commands.empty()) {
    CLI::App* const command = commands.back();
    commands.pop_back();
    command->footer(example_of(command->get_name()));
    for (CLI::App* inner : command->get_subcommands({})) commands.push_back(inner);
  }
}

std::string explain_mistake(const CLI::App* app, const CLI::Error& error) {
  const CLI::App* command = app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  const Names commands = commands_of(*command);
  // A mistyped command's own words may hold the name of another, as in `taushim reprot run`.
  const Names unused = app->remaining().empty() ? app->remaining(true) : app->remaining();
  const Names expected = app->remaining().empty() ? commands : commands_of(*app);
  std::string example = command->get_name();
  std::optional<std::string> mistake;
  if (!expected.empty() && !unused.empty() && !unused.front().starts_with('-')) {
    mistake = no_such("command", unused.front(), expected);
    if (std::string nearest = nearest_of(expected, unused.front()); !nearest.empty())
      example = std::move(nearest);
  }
  if (!mistake) mistake = wrong_flag(app->remaining().empty() ? *command : *app, unused);
  if (!mistake) mistake = wrong_choice(*command, error);
  return fmt::format("taushim: {}\n{}\n", mistake.value_or(printable(error.what())), example_of(example));
}

}  // namespace taushim
