#include "tools/render/text/watch.hpp"
#include "tools/cli/commands.hpp"

namespace taushim {

void add_watch_command(CLI::App& app) {
  struct Options {
    std::string run;
    bool once = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand("watch", "Show a job's periodic views as they come, until it ends");
  add_run_argument(command, options->run);
  command.add_flag("--once", options->once, "Show the rounds so far, and do not wait for more");
  command.callback([options] {
    Run run = open_run(options->run);
    watch_views(run, options->once);
  });
}

}  // namespace taushim
