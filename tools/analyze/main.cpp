// taushim-analyze: the analysis of a trace by the processes of an MPI job, each of which reads a share of its
// ranks.
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/codec.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/run/run.hpp"
#include "tools/analysis/store/run_paths.hpp"
#include "tools/analysis/trace/run_trace.hpp"
#include "tools/analysis/waits/stored_analysis.hpp"
#include "tools/analyze/mpi_team.hpp"

namespace taushim {
namespace {

// Only process 0 looks for the run, so that an error is printed once. The result is empty on all processes if
// there is no such run.
Path agree_on_run(const std::string& typed, Team& team) {
  std::string folder;
  try {
    if (team.number() == 0) folder = Run(path_of_run(typed)).folder();
  } catch (const std::exception& error) {
    say(error.what());
  }
  return team.broadcast(folder);
}

std::vector<int> share_of(const std::vector<int>& ranks, const Team& team) {
  const auto start_of = [&](int process) {
    return ranks.begin() + std::ssize(ranks) * process / team.size();
  };
  return {start_of(team.number()), start_of(team.number() + 1)};
}

TraceStamp sum_of(const TraceStamp& own, Team& team) {
  TraceStamp sum;
  for (const std::string& bytes : team.gather(encode_value(own))) {
    const auto part = decode_value<TraceStamp>(bytes);
    sum.contents += part.contents;
    sum.files += part.files;
  }
  return sum;
}

// Prints the input and memory of the busiest process, which helps a user choose the number of processes.
void say_needs(const trace::Trace& share, std::size_t ranks, Team& team) {
  std::uint64_t own_bytes = 0;
  for (const trace::Location& location : share.locations) own_bytes += location.journal_bytes;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto bytes = static_cast<double>(team.most(own_bytes));
  const auto kibibytes = static_cast<double>(team.most(static_cast<std::uint64_t>(usage.ru_maxrss)));
  if (team.number() != 0) return;
  say(fmt::format("analysed {} {} in {} {}; the busiest read {:.3f} MB of journals and held {:.1f} MB", ranks,
                  ranks == 1 ? "rank" : "ranks", team.size(), team.size() == 1 ? "process" : "processes",
                  bytes / 1e6, kibibytes * 1024 / 1e6));
}

// Returns whether it succeeded, which is the same on all processes.
bool analyze_together(const Path& folder, Team& team) {
  const auto refuse = [&](std::string_view cause) {
    if (team.number() == 0) say(fmt::format("{} {}", folder.native(), cause));
    return false;
  };
  Run run(folder);
  const std::vector<int> ranks = share_of(run.ranks(), team);
  const trace::Trace share = trace::trace_of(run, ranks);
  if (team.most(ranks.size() - share.processes.size()) != 0)
    return refuse("has no trace of every rank; run the job with TAU_TRACE=1");
  StoredAnalysis stored{.extent = extent_of(share, team)};
  if (!stored.extent.is_enough())
    return refuse("has a trace that ends too early to judge the run by; raise TAUSHIM_TRACE_LIMIT");
  stored.analysis = analyze_trace(share, stored.extent.horizon, team);
  stored.stamp = sum_of(stamp_of(share, folder), team).value_for(stored.analysis);
  if (team.number() == 0) {
    write_file(layout::analysis_file(folder), encode_analysis(stored));
    for (const std::string& warning : stored.analysis.warnings) say(warning);
  }
  say_needs(share, run.ranks().size(), team);
  return true;
}

int analyze_in_job(const std::string& typed, const std::string& library) {
  // Where a site preloads taushim for every job, this one would otherwise become the newest run.
  setenv("TAUSHIM_DISABLE", "1", 1);
  MpiTeam team(library);
  try {
    const Path folder = agree_on_run(typed, team);
    const bool is_done = !folder.empty() && analyze_together(folder, team);
    team.end();
    return is_done ? 0 : 1;
  } catch (const std::exception& error) {
    say(error.what());
    team.abort();
    return 1;
  }
}

}  // namespace
}  // namespace taushim

int main(int argc, char** argv) {
  try {
    CLI::App app("Analyses a run's trace in parallel, and stores the result for `taushim report`.",
                 "taushim-analyze");
    app.set_version_flag("--version", "taushim " TAUSHIM_VERSION);
    app.footer("Example: mpirun -n 64 taushim-analyze taushim-1234");
    std::string run;
    std::string library;
    app.add_option("RUN", run,
                   "A run's folder, or its parent for the newest run (default: TAUSHIM_DIR, or here)");
    app.add_option("--mpi", library,
                   "The MPI library to run on (default: the launcher's kind, from the loader's path)");
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    return taushim::analyze_in_job(run, library);
  } catch (const std::exception& error) {
    taushim::say(error.what());
    return 1;
  }
}
