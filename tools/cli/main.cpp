#include <CLI/CLI.hpp>

#include "core/base/guest.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/run.hpp"

namespace taushim {
namespace {

constexpr int kUsageError = 2;

int run_command_line(int argc, char** argv) {
  CLI::App app("Profiles and traces MPI programs without recompiling them.", "taushim");
  app.set_version_flag("--version", "taushim " TAUSHIM_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& run =
      *app.add_subcommand("run", "Run a command with the shim preloaded: taushim run -- mpirun -n 4 ./app");
  add_report_command(app);
  add_diff_command(app);
  add_metadata_command(app);
  add_status_command(app);
  add_watch_command(app);
  add_convert_command(app);
  add_trace_command(app);
  add_env_command(app);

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
