// What a job held, and how much of that did work.
#include "tools/analysis/store/job_cost.hpp"

#include <algorithm>
#include <array>

#include "tools/analysis/compare/repeats.hpp"
#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/survey/allocation.hpp"
#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

double sum_if_measured(const JobSummary& job, const Metric& metric) {
  const Spread spread = job.spread_of(metric);
  return spread.ranks == 0 ? NAN : spread.sum;
}

// Threads that outnumber a host's CPUs hold no more than those.
double busy_cores_of(const JobSummary& job) {
  std::map<std::uint32_t, double> by_host;
  for (const RankFacts& rank : job.facts) {
    double& cores = by_host[rank.host];
    cores = std::min<double>(cores + rank.threads, rank.host_cpus == 0 ? HUGE_VAL : rank.host_cpus);
  }
  double sum = 0;
  for (const auto& [host, cores] : by_host) sum += cores;
  return std::max(1.0, sum);
}

// A rank that waits for a device whose work cannot be seen is given the benefit of the doubt.
double useful_seconds_of(const JobSummary& job) {
  double sum = job.spread_of(metrics::kAfterFinalize.cpu_seconds).sum;
  for (const RankFacts& rank : job.facts) {
    const double alone = std::max(0.0, rank.work() - rank.blocked);
    sum += rank.threads == 1 ? alone : std::isnan(rank.thread_work) ? alone * rank.threads : rank.thread_work;
  }
  return sum;
}

// The busy share of the devices that the job holds. NaN if they cannot be seen.
double use_of_held_devices(const std::vector<DeviceUse>& uses, double allocated) {
  double busy = 0, seen = 0;
  for (const DeviceUse& use : uses) {
    if (std::isnan(use.busy_share()) || (use.ranks.empty() && !(allocated > 0))) continue;
    busy += use.busy_share();
    ++seen;
  }
  // A driver may also show the devices of other jobs on the host.
  return seen > allocated ? busy_share_of(uses) : seen > 0 ? busy / seen : NAN;
}

// Rank 0 often has more to do, and the first host always has rank 0.
std::map<std::string, double> paces_of(const JobSummary& job, const Groups& groups) {
  std::map<std::string, double> paces;
  for (const RankFacts& rank : job.facts) paces[job.texts.at(rank.host)] = 0;
  if (groups.all.empty()) return paces;
  const Group& group =
      *std::ranges::max_element(groups.all, {}, [](const Group& each) { return each.members.size(); });
  std::map<std::uint32_t, Repeats> by_host;
  for (const std::size_t i : group.members) {
    const RankFacts& rank = job.facts[i];
    if (rank.rank != 0) by_host[rank.host].values.push_back(rank.outside_mpi() - rank.io - rank.blocked);
  }
  Repeats hosts;
  for (const auto& [host, ranks] : by_host) hosts.values.push_back(ranks.median());
  const double usual = hosts.median();
  if (by_host.size() < 2 || usual < std::max(1.0, thresholds::kPacedShareOfRun * job.measured().most))
    return paces;
  for (std::size_t i = 0; const auto& [host, ranks] : by_host) {
    const double others = by_host.size() == 2 ? hosts.values[1 - i] : usual;
    paces[job.texts.at(host)] = others > 0 ? std::round(1000 * hosts.values[i] / others) / 1000 : 0;
    ++i;
  }
  return paces;
}

bool is_trait(std::string_view key) {
  constexpr auto kNamed = std::to_array<std::string_view>(
      {"Executable", "Script", "Build ID", "MPI Library Version", "MPI Channels", "OS Release", "CPU Type",
       "CPU Topology", "Launcher", "Allocated Nodes", "Allocated CPUs", "Allocated GPUs", "TAU_TRACE",
       "CWD"});
  const bool is_variable = key.find('_') != std::string_view::npos && !key.starts_with("TAU");
  return is_variable || key.starts_with("Library ") || std::ranges::count(kNamed, key) != 0;
}

RunDetails details_of(const JobSummary& job, const Budget& budget) {
  RunDetails details;
  for (const auto& [key, value] : job.metadata) {
    if (is_trait(key)) details.traits.emplace(key, value);
  }
  details.budget = {{"compute", budget.compute},        {"file_io", budget.file_io},
                    {"waiting", budget.waiting},        {"transfer", budget.transfer},
                    {"cpu_wait", budget.cpu_wait},      {"blocked", budget.blocked},
                    {"device_wait", budget.device_wait}};
  for (auto& [part, seconds] : details.budget) seconds /= job.ranks;
  details.budget["start_up"] = job.spread_of(metrics::kUntilRunSeconds).most;
  for (const auto& [name, totals] : job.calls)
    details.mpi_calls += static_cast<double>(totals.calls - std::min(totals.calls, totals.failed_polls));
  return details;
}

}  // namespace

RunRecord figures_of_record(const JobSummary& job, const Diagnosis& diagnosis) {
  const auto told = [&](const std::string& key) {
    return positive_number(job.metadata_value(key)).value_or(NAN);
  };
  const std::vector<DeviceUse> devices = device_uses_of(job);
  const std::string_view words = job.metadata_value("Command Line");
  RunRow row{.start = std::fmax(0, told("Timestamp") / 1e6),
             .program = job.program,
             .user = std::string(job.metadata_value("username")),
             .account = std::string(job.metadata_value("Account")),
             .job = std::string(job.metadata_value("Batch Job ID")),
             .array_task = std::string(job.metadata_value("Batch Array Task")),
             .arguments_key =
                 static_cast<double>(key_of_text(words.substr(std::min(words.find(' '), words.size())))),
             .ranks = static_cast<double>(job.world_size),
             .seconds = job.measured().most,
             .wall_seconds = job.wall_seconds().value_or(NAN),
             .seconds_before_run = job.spread_of(metrics::kUntilRunSeconds).most,
             .efficiency = diagnosis.efficiency.overall(),
             .allocated_cpus = allocated_cpus(job).value_or(NAN),
             .allocated_gpus = told("Allocated GPUs"),
             .memory_use = sum_if_measured(job, metrics::kPeakMemoryBytes) / told("Allocated Memory Bytes"),
             .device_wait_seconds = sum_if_measured(job, metrics::kDeviceWaitSeconds),
             .device_use = busy_share_of(devices)};
  // Ranks without data are taken to be like the others.
  const double scale = row.ranks / job.ranks;
  row.busy_cores = std::max(1.0, std::fmin(scale * busy_cores_of(job), row.allocated_cpus));
  // Without a batch job's id, the other jobs of one launch cannot be found to share the allocation with.
  const bool is_shared = row.job.empty() && told("Launcher Processes") > row.ranks;
  row.cores =
      is_shared ? row.busy_cores : std::fmax(row.busy_cores, row.allocated_cpus / threads_per_core(job));
  row.cpu_seconds = sum_if_measured(job, metrics::kCpuSeconds);
  for (const metrics::Stage* stage : {&metrics::kBeforeInit, &metrics::kInit, &metrics::kAfterFinalize})
    row.cpu_seconds += job.spread_of(stage->cpu_seconds).sum;
  row.cpu_seconds *= scale;
  // Devices are what a job that has them is charged for, so their use stands for that of the whole job.
  const double device_use = use_of_held_devices(devices, row.allocated_gpus);
  row.useful_seconds =
      std::isnan(device_use) ? scale * useful_seconds_of(job) : device_use * row.cores * row.seconds;
  return {std::move(row), paces_of(job, diagnosis.groups), details_of(job, diagnosis.budget())};
}

RunCause gain_of(const Finding& finding) {
  // One run cannot tell whether other steps used its idle cores, but `share_allocations` can.
  if (const auto* cpus = std::get_if<causes::UnusedCpus>(&finding.cause))
    return {.idle_share = cpus->fills_memory ? 0 : 1 - cpus->threads / cpus->cores};
  if (!finding.remedy || finding.confidence == Confidence::possible) return {};
  if (const auto* devices = std::get_if<causes::IdleDevice>(&finding.cause))
    return {.idle_share = static_cast<double>(devices->idle) / static_cast<double>(devices->all)};
  return {.gain_seconds = std::max(0.0, finding.gain.value_or(finding.gain_limit))};
}

}  // namespace taushim
