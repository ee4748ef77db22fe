#include "core/base/guest.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/text/settings_text.hpp"

namespace taushim {
namespace {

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

}  // namespace

void add_env_command(CLI::App& app) {
  static EnvCommand command;
  command.add_to(app);
}

}  // namespace taushim
