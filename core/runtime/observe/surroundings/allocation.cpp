#include "core/runtime/observe/surroundings/allocation.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cmath>

#include "core/base/control_group.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

void add_job_id(Metadata& pairs, const Environment& environment) {
  constexpr std::array<std::pair<const char*, const char*>, 6> kSchedulers = {{{"SLURM_JOB_ID", "Slurm"},
                                                                               {"PBS_JOBID", "PBS"},
                                                                               {"LSB_JOBID", "LSF"},
                                                                               {"FLUX_JOB_ID", "Flux"},
                                                                               {"COBALT_JOBID", "Cobalt"},
                                                                               {"OAR_JOB_ID", "OAR"}}};
  for (const auto& [variable, system] : kSchedulers) {
    if (const std::string_view id = value_of(environment, variable); !id.empty()) {
      pairs.emplace("Batch Job ID", id);
      pairs.emplace("Batch System", system);
    }
  }
  // Each task of an array has an id of its own, but squeue and sacct show it by this one.
  if (environment.contains("SLURM_ARRAY_JOB_ID")) {
    pairs.emplace("Batch Array Task", fmt::format("{}_{}", value_of(environment, "SLURM_ARRAY_JOB_ID"),
                                                  value_of(environment, "SLURM_ARRAY_TASK_ID")));
  }
  if (environment.contains("SGE_ROOT") && environment.contains("JOB_ID")) {
    pairs.emplace("Batch Job ID", value_of(environment, "JOB_ID"));
    pairs.emplace("Batch System", "Grid Engine");
  }
}

// The innermost launcher comes first, since ranks inherit the variables of those around it.
void add_launcher(Metadata& pairs, const Environment& environment) {
  struct Launcher {
    const char* name;
    const char* sign;
    const char* processes;
  };
  constexpr auto kLaunchers =
      std::to_array<Launcher>({{"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                               {"Hydra", "MPI_LOCALNRANKS", "PMI_SIZE"},
                               {"Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                               {"srun", "SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS"}});
  for (const auto& [name, sign, processes] : kLaunchers) {
    if (!environment.contains(sign) || value_of(environment, processes).empty()) continue;
    pairs.emplace("Launcher", name);
    pairs.emplace("Launcher Processes", value_of(environment, processes));
  }
}

// Zero unless all of `text` is a number.
double amount_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? static_cast<double>(number) : 0;
}

// Slurm lists the CPUs of each node, with repeats: `72(x2),36`.
double sum_over_nodes(std::string_view list) {
  double sum = 0;
  for (const std::string_view item : split(list, ',')) {
    const std::size_t mark = item.find("(x");
    const bool repeats = mark != std::string_view::npos && item.ends_with(')');
    sum += amount_in(item.substr(0, mark)) *
           (repeats ? amount_in(item.substr(mark + 2, item.size() - mark - 3)) : 1);
  }
  return sum;
}

// Slurm's GPUs may have types: `a100:2,v100:1`.
double sum_over_types(std::string_view list) {
  double sum = 0;
  for (const std::string_view item : split(list, ',')) sum += amount_in(item.substr(item.rfind(':') + 1));
  return sum;
}

std::string limit_text(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? "unlimited" : std::to_string(limit.rlim_cur);
}

// From the CPU that this thread is on, since a file for each of hundreds of CPUs would be slow to read.
std::string topology_text() {
  const auto count_in = [](const std::string& path) {
    return count_in_ranges(try_read_file("/sys/devices/system/" + path).value_or(""));
  };
  const std::string own = fmt::format("cpu/cpu{}/topology/", std::max(sched_getcpu(), 0));
  const int all = count_in("cpu/online"), in_socket = count_in(own + "core_siblings_list"),
            in_core = count_in(own + "thread_siblings_list");
  if (all == 0 || in_socket == 0 || in_core == 0) return {};
  const auto some = [](int count, std::string_view noun) {
    return counted(static_cast<std::uint64_t>(std::max(count, 1)), noun);
  };
  return fmt::format("{} x {} x {}, {}", some(all / in_socket, "socket"), some(in_socket / in_core, "core"),
                     some(in_core, "thread"), some(count_in("node/online"), "NUMA node"));
}

}  // namespace

Metadata batch_job_metadata(const Environment& environment) {
  Metadata pairs;
  add_job_id(pairs, environment);
  add_launcher(pairs, environment);
  const auto text = [&](const char* name) { return value_of(environment, name); };
  const auto number = [&](const char* name) { return amount_in(text(name)); };
  // The first amount that is known.
  const auto add = [&](const char* key, std::initializer_list<double> amounts) {
    for (const double amount : amounts) {
      if (amount > 0) pairs.emplace(key, fmt::format("{:.0f}", amount));
    }
  };
  constexpr double kMebibyte = 1 << 20;
  const double nodes = number("SLURM_JOB_NUM_NODES"), cpus = sum_over_nodes(text("SLURM_JOB_CPUS_PER_NODE"));
  add("Allocated Nodes", {nodes, number("PBS_NUM_NODES"), number("FLUX_JOB_NNODES")});
  add("Allocated CPUs", {cpus, number("PBS_NP"), number("LSB_DJOB_NUMPROC")});
  // Under mpirun, the step is that of the launcher's own daemons. A step's other nodes are taken to be like
  // this one.
  if (const auto launcher = pairs.find("Launcher"); launcher != pairs.end() && launcher->second == "srun")
    add("Step CPUs", {number("SLURM_CPUS_ON_NODE") * number("SLURM_STEP_NUM_NODES")});
  add("Allocated Memory Bytes",
      {number("SLURM_MEM_PER_NODE") * nodes * kMebibyte, number("SLURM_MEM_PER_CPU") * cpus * kMebibyte});
  add("Allocated GPUs", {sum_over_types(text("SLURM_GPUS")), number("SLURM_GPUS_ON_NODE") * nodes});
  const double start = number("SLURM_JOB_START_TIME");
  add("Allocated Seconds", {start > 0 ? number("SLURM_JOB_END_TIME") - start : 0, number("PBS_WALLTIME")});
  add("Allocation End", {number("SLURM_JOB_END_TIME")});
  for (const char* name : {"SLURM_JOB_ACCOUNT", "PBS_ACCOUNT", "LSB_PROJECT_NAME"}) {
    if (!text(name).empty()) pairs.emplace("Account", text(name));
  }
  return pairs;
}

Metadata limits_and_topology() {
  Metadata pairs = {{"Limit on Address Space", limit_text(RLIMIT_AS)},
                    {"Limit on CPU Time", limit_text(RLIMIT_CPU)},
                    {"Limit on File Size", limit_text(RLIMIT_FSIZE)},
                    {"Limit on Locked Memory", limit_text(RLIMIT_MEMLOCK)},
                    {"Limit on Open Files", limit_text(RLIMIT_NOFILE)},
                    {"Limit on Stack", limit_text(RLIMIT_STACK)}};
  // A group that may use the whole host is no allocation.
  if (const double cpus = cpus_of_control_group(); cpus < static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)))
    pairs["Control Group CPUs"] = fmt::format("{:g}", cpus);
  if (const auto group = MemoryGroup::of_this_process())
    pairs["Control Group Memory Bytes"] = fmt::format("{:.0f}", group->limit_bytes);
  if (std::string topology = topology_text(); !topology.empty()) pairs["CPU Topology"] = std::move(topology);
  return pairs;
}

}  // namespace taushim
