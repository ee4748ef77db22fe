#include "tools/analysis/compare/run_entry.hpp"

#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/status/job_state.hpp"

namespace taushim {
namespace {

RunEntry::Ending ending_of(const RunFigures& run) {
  using Ending = RunEntry::Ending;
  const JobSummary& summary = run.summary;
  if (summary.complete()) return Ending::finished;
  if (summary.finalized_ranks() == summary.ranks) return Ending::partial;
  return status::look_at(run.folder, summary.world_size, {}).is_live() ? Ending::running : Ending::died;
}

}  // namespace

std::string RunEntry::name() const {
  const Path whole = absolute(folder / "").lexically_normal().parent_path();
  const std::string text = whole.filename();
  return text.substr(text.starts_with(layout::kRunPrefix) ? layout::kRunPrefix.size() : 0);
}

RunEntry entry_of(const Path& folder, const std::function<RunFigures(const Path&)>& read) {
  RunEntry entry{.folder = folder, .start = static_cast<double>(LaunchFile::of(folder).start) / 1e9};
  try {
    const RunFigures run = read(folder);
    entry.ending = ending_of(run);
    entry.program = run.summary.program;
    entry.ranks = run.summary.world_size;
    entry.seconds = run.seconds();
    entry.wall_seconds = run.summary.wall_seconds();
    const std::map<std::string, double> factors(run.efficiency.begin(), run.efficiency.end());
    entry.efficiency = factors.at(factors.contains("overall") ? "overall" : "parallel");
    entry.core_hours = run.cores() * run.seconds() / 3600;
    if (!run.findings.empty()) entry.top_finding = run.findings.front();
  } catch (const std::exception& error) {
    entry.error = error.what();
  }
  return entry;
}

}  // namespace taushim
