#include "tools/analysis/store/run_row.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/text.hpp"
#include "core/format/folder/run_layout.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

constexpr double kSecondsInHour = 3600;

double share_that_stays(const RunCause& cause, double seconds) {
  return (1 - std::min(1.0, cause.idle_share)) *
         (seconds > 0 ? 1 - std::min(1.0, cause.gain_seconds / seconds) : 1);
}

void charge(RunRow& step, double cores) {
  step.cores = cores;
  const auto unused = std::ranges::find(step.causes, "unused_cpus", &RunCause::kind);
  if (unused == step.causes.end()) return;
  unused->idle_share = std::max(0.0, 1 - step.busy_cores / cores);
  if (step.busy_cores > thresholds::kUsedCpuShare * cores) step.causes.erase(unused);
}

// At each moment the steps that run then hold the allocation in proportion to their threads.
void share_among(const std::vector<RunRow*>& steps) {
  std::vector<std::tuple<double, bool, std::size_t>> events;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const double start = steps[i]->start - steps[i]->seconds_before_run;
    events.emplace_back(start, false, i);
    events.emplace_back(start + steps[i]->held_seconds(), true, i);
  }
  std::ranges::sort(events);
  // The integral of one over the number of threads, which a step reads at its start and at its end.
  double seconds_per_thread = 0, threads = 0, last = 0;
  std::vector<double> at_start(steps.size());
  for (const auto& [time, is_end, i] : events) {
    if (threads > 0.5) seconds_per_thread += (time - last) / threads;
    last = time;
    RunRow& step = *steps[i];
    threads += is_end ? -step.busy_cores : step.busy_cores;
    if (!is_end) at_start[i] = seconds_per_thread;
    const double share = (seconds_per_thread - at_start[i]) * step.busy_cores / step.held_seconds();
    if (is_end && share < 0.99) charge(step, share * step.cores);
  }
}

}  // namespace

std::string RunRow::name() const {
  std::string text(file_name(folder));
  if (text.empty() || text.starts_with('.'))
    text = absolute(Path(folder) / "").lexically_normal().parent_path().filename();
  return text.substr(text.starts_with(layout::kRunPrefix) ? layout::kRunPrefix.size() : 0);
}

// PBS's ids end with the server's name, which users leave out.
bool RunRow::is_of_job(std::string_view id) const {
  return job == id || std::string_view(job).substr(0, job.find('.')) == id ||
         (!id.empty() && array_task == id);
}

double RunRow::core_hours() const { return is_damaged() ? 0 : cores * held_seconds() / kSecondsInHour; }

// Work that a better build or library would save is lost too, though the cores were busy with it.
double RunRow::core_hours_lost() const {
  return is_damaged() ? 0 : std::max(core_hours() - useful_seconds / kSecondsInHour, gain_core_hours());
}

double RunRow::gain_core_hours() const {
  double seconds_saved = 0, share_kept = 1;
  for (const RunCause& cause : causes) {
    seconds_saved += cause.gain_seconds;
    share_kept *= 1 - std::min(1.0, cause.idle_share);
  }
  return gain_core_hours({.gain_seconds = seconds_saved, .idle_share = 1 - share_kept});
}

double RunRow::gain_core_hours(const RunCause& cause) const {
  return core_hours() * (1 - share_that_stays(cause, held_seconds()));
}

double RunRow::cpu_use() const {
  return cpu_seconds / (std::isnan(allocated_cpus) ? cores : allocated_cpus) / held_seconds();
}

const RunCause* RunRow::first_finding() const {
  const auto found =
      std::ranges::find_if(causes, [&](const RunCause& cause) { return cause.kind != ending; });
  return found == causes.end() ? nullptr : &*found;
}

const RunCause* RunRow::main_cause() const {
  if (!causes.empty() && causes[0].kind == ending) return causes.data();
  const auto most =
      std::ranges::max_element(causes, {}, [&](const RunCause& cause) { return gain_core_hours(cause); });
  return most == causes.end() ? nullptr : &*most;
}

void share_allocations(std::vector<RunRow>& rows) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<RunRow*>> jobs;
  for (RunRow& row : rows) {
    if (!row.job.empty() && row.start > 0 && row.allocated_cpus > 0 && row.held_seconds() > 0)
      jobs[{row.user, row.job}].push_back(&row);
  }
  for (const auto& [job, steps] : jobs) {
    if (steps.size() > 1) share_among(steps);
  }
}

}  // namespace taushim
