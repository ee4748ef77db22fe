#include <fcntl.h>

#include "core/base/text.hpp"
#include "tools/analysis/run/run_search.hpp"
#include "tools/analysis/store/pruning.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/dates.hpp"
#include "tools/cli/trace/trace_options.hpp"
#include "tools/render/store/record_of.hpp"

namespace taushim {
namespace {

struct PruneCommand {
  std::string folder;
  Pruning pruning;

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("prune", "Free the space of old runs, and keep their rows in `runs`");
    command.add_option("DIR", folder, "Searched at any depth")->required();
    trace::add_parsed_option(command, "--older-than", "The runs that ended so long ago, as in 90d",
                             [this](auto& text) { pruning.ended_before = time_ago(text); })
        ->required();
    command.add_flag("--dry-run", pruning.is_dry_run, "Only list the runs that would be pruned");
    command.callback([this] { execute(); });
  }

  void execute() const {
    using Outcome = PrunedRun::Outcome;
    const FoundRuns found = runs_under(folder);
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) throw_file_error("open", folder);
    const File top(descriptor, folder);
    const StoreReader reader(record_of_run);
    StandardOutput out;
    std::map<Outcome, std::size_t> counts;
    std::uint64_t bytes = 0;
    std::size_t failures = found.errors.size();
    for (const std::string& error : found.errors) say(error);
    for (const std::string& run : found.folders) {
      try {
        const PrunedRun result = prune_run(top, Path(run).lexically_relative(folder), pruning, reader);
        ++counts[result.outcome];
        bytes += result.bytes;
        if (pruning.is_dry_run && result.outcome == Outcome::pruned) out.print("{}\n", printable(run));
      } catch (const std::exception& error) {
        say(fmt::format("{} is not pruned: {}", run, error.what()));
        ++failures;
      }
    }
    out.print("{} {}, which {} {}.", pruning.is_dry_run ? "This would prune" : "Pruned",
              counted(counts[Outcome::pruned], "run"), pruning.is_dry_run ? "frees" : "freed",
              readable_bytes(bytes));
    for (const auto& [outcome, label] :
         {std::pair(Outcome::too_young, "Younger"), std::pair(Outcome::running, "Still running"),
          std::pair(Outcome::pruned_before, "Pruned before"), std::pair(Outcome::is_link, "Behind a link")}) {
      if (counts[outcome] != 0) out.print(" {}: {}.", label, counts[outcome]);
    }
    out.write("\n");
    out.finish();
    if (failures != 0) throw std::runtime_error("some folders were left as they are");
  }
};

}  // namespace

void add_prune_command(CLI::App& app) {
  static PruneCommand command;
  command.add_to(app);
}

}  // namespace taushim
