#include <atomic>

#include "tools/analysis/run/run_search.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/data/run_figures_of.hpp"
#include "tools/render/text/run_list.hpp"

namespace taushim {
namespace {

std::vector<RunEntry> entries_of(const std::vector<Path>& folders) {
  std::vector<RunEntry> entries(folders.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < folders.size(); i = next++)
      entries[i] = entry_of(folders[i], [](const Path& folder) { return figures_of({Run(folder), 1}); });
  };
  run_on_several_cores(work, folders.size());
  return entries;
}

struct RunsCommand {
  std::string folder;
  std::string format = "text";
  std::string file;
  std::string order = "date";

  void add_to(CLI::App& app) {
    CLI::App& command =
        *app.add_subcommand("runs", "List the runs under a folder, with their efficiency and top finding");
    command.add_option("DIR", folder, "Searched at any depth (default: TAUSHIM_DIR, or here)");
    add_format_options(command, {"text", "csv", "json"}, format, file);
    command.add_option("--sort", order, "Oldest or worst first; lost is core-hours lost")
        ->transform(CLI::IsMember({"date", "name", "lost", "time", "ranks", "efficiency"}, CLI::ignore_case))
        ->capture_default_str();
    command.callback([this] { execute(); });
  }

  [[nodiscard]] double sort_key(const RunEntry& run) const {
    if (order == "name") return 0;
    if (order == "date") return run.start;
    if (run.ending == RunEntry::Ending::damaged) return HUGE_VAL;
    if (order == "lost") return -run.core_hours_lost();
    if (order == "time") return -run.seconds;
    return order == "ranks" ? -run.ranks : run.efficiency;
  }

  void execute() const {
    const Path top = folder.empty() ? store_here().top() : path_of_run(folder);
    const FoundRuns found = runs_under(top);
    std::vector<RunEntry> runs = entries_of(found.folders);
    std::stable_sort(runs.begin(), runs.end(), [&](auto& a, auto& b) { return sort_key(a) < sort_key(b); });
    const auto out = open_output(file);
    write_run_list(*out, runs, format);
    out->finish();
    for (const std::string& error : found.errors) say(error);
    if (runs.empty())
      say(fmt::format("there is no run under {}; `taushim run -- mpirun -n 4 ./app` makes one",
                      top.native()));
  }
};

}  // namespace

void add_runs_command(CLI::App& app) {
  static RunsCommand command;
  command.add_to(app);
}

}  // namespace taushim
