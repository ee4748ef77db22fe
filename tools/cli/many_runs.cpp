#include "tools/cli/many_runs.hpp"

#include "tools/analysis/run/run_search.hpp"
#include "tools/cli/commands.hpp"
#include "tools/render/data/run_figures_of.hpp"

namespace taushim {

RunFigures read_run(const Path& path) {
  Report report(open_results(path), 1);
  for (const std::string& sentence : report.run.damage()) say(sentence);
  return figures_of(std::move(report));
}

std::vector<RunFigures> read_runs(const std::vector<std::string>& typed) {
  std::vector<RunFigures> runs;
  std::set<Path> seen;
  for (const std::string& word : typed) {
    const Path path = path_of_run(word);
    std::error_code ignored;
    FoundRuns found = is_directory(path, ignored) ? runs_under(path) : FoundRuns();
    for (const std::string& error : found.errors) say(error);
    if (found.folders.empty()) found.folders.push_back(path);
    for (const Path folder : found.folders) {
      runs.push_back(read_run(folder));
      if (!seen.insert(canonical(folder)).second)
        throw std::runtime_error(folder.native() + " is given twice");
    }
  }
  return runs;
}

}  // namespace taushim
