#include "core/base/guest.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/text/metadata_text.hpp"

namespace taushim {
namespace {

struct MetadataCommand {
  std::string run;
  std::optional<int> rank;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("metadata", "Show the metadata that differs across ranks, or one rank's");
    add_run_argument(command, run);
    command.add_option("--rank", rank, "Show this rank's full set");
    command.callback([this] { execute(); });
  }

  void execute() const {
    Run opened = results_at(run);
    StandardOutput out;
    if (rank) {
      const RankData data = opened.read_rank(*rank);
      const auto missing = opened.missing_ranks();
      if (data.inherits_metadata && !missing.empty() && missing.front() == 0) {
        say("rank 0's file is missing, and with it the pairs that all ranks share");
      }
      write_pairs(out, data.metadata);
    } else {
      MetadataView view;
      opened.for_each_rank([&](const RankData& data) { view.add(data); });
      write_differences(out, view);
    }
    out.finish();
    for (const std::string& sentence : opened.damage()) say(sentence);
  }
};

}  // namespace

void add_metadata_command(CLI::App& app) {
  static MetadataCommand command;
  command.add_to(app);
}

}  // namespace taushim
