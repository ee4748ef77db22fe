#include <sys/resource.h>

#include <CLI/CLI.hpp>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/help.hpp"
#include "tools/cli/run.hpp"

namespace taushim {
namespace {

constexpr int kUsageError = 2;

int run_command_line(int argc, char** argv) {
  CLI::App app("Profiles and traces MPI programs without recompiling them.", "taushim");
  app.set_version_flag("--version", "taushim " TAUSHIM_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(explain_mistake);
  std::vector<std::string> words(argv + 1, argv + argc);
  add_run_command(app, take_users_command(words));
  add_report_command(app);
  add_runs_command(app);
  add_prune_command(app);
  add_scaling_command(app);
  add_diff_command(app);
  add_metadata_command(app);
  add_status_command(app);
  add_watch_command(app);
  add_convert_command(app);
  add_trace_command(app);
  add_env_command(app);
  add_examples(app);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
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
  } catch (const std::bad_alloc&) {
    rlimit memory{};
    const bool is_limited = getrlimit(RLIMIT_AS, &memory) == 0 && memory.rlim_cur != RLIM_INFINITY;
    taushim::say("out of memory: the input needs more than " +
                 (is_limited ? taushim::readable_bytes(memory.rlim_cur) + ", the limit that `ulimit -v` sets"
                             : "this machine has"));
  } catch (const std::exception& error) {
    taushim::say(error.what());
  }
  return 1;
}
