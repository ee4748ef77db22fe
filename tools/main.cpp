#include <CLI/CLI.hpp>
#include <iostream>
#include <iterator>

#include "core/base/guest.hpp"
#include "core/job/codec.hpp"
#include "tools/commands.hpp"
#include "tools/env.hpp"
#include "tools/launcher.hpp"
#include "tools/resolver.hpp"

namespace taushim {
namespace {

constexpr int kUsageError = 2;

struct EnvCommand {
  bool markdown = false;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("env", "List the settings, with the values that a job started here would use");
    command.add_flag("--markdown", markdown, "Print the reference table, with the defaults");
    command.callback([this] { execute(); });
  }

  void execute() const {
    const ParsedSettings parsed = settings_here();
    StandardOutput out;
    markdown ? write_settings_reference(out) : write_settings(out, parsed.settings);
    out.finish();
    for (const std::string& complaint : parsed.complaints) say(complaint);
  }
};

// For a running job, which sends addresses and reads their names in the form that its ranks use.
void find_names_for_job() {
  StandardOutput out;
  const std::string request(std::istreambuf_iterator<char>(std::cin), {});
  out.write(encode_value(resolve_addresses(decode_value<std::set<CodeAddress>>(request))));
  out.finish();
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Profiles and traces MPI programs without recompiling them.", "taushim");
  app.set_version_flag("--version", "taushim " TAUSHIM_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& run =
      *app.add_subcommand("run", "Run a command with the shim preloaded: taushim run -- mpirun -n 4 ./app");
  add_report_commands(app);
  add_status_command(app);
  add_watch_command(app);
  add_trace_commands(app);
  EnvCommand env;
  env.add_to(app);
  app.add_subcommand("symbols")->group("")->callback(find_names_for_job);

  // The command is the user's, so none of its words may be taken for one of our options.
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() > 1 && words[0] == "run" && (words[1] == "--" || !words[1].starts_with('-'))) {
    words.erase(words.begin(), words.begin() + (words[1] == "--" ? 2 : 1));
    if (!words.empty()) return run_with_shim(std::move(words));
    argc = 2;
  }
  run.callback([] { throw CLI::RequiredError("A command to run"); });
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace taushim

int main(int argc, char** argv) {
  try {
    return taushim::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    taushim::say(error.what());
    return 1;
  }
}
