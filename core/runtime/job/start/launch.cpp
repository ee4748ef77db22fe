#include "core/runtime/job/start/launch.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include <charconv>
#include <cstdlib>

#include "core/base/clock.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/format/folder/launch_file.hpp"

namespace taushim {
namespace {

// The id is a digest of `facts`, since those may include Open MPI's job key, which we must not store.
Launch launch_from(std::string_view facts, std::string_view batch_job, bool id_repeats = false) {
  std::string id = digest(facts);
  std::string name = fmt::format("{}{}{:.8}", batch_job, batch_job.empty() ? "" : "-", id);
  return {std::move(id), replace_all(std::move(name), "/", "_"), id_repeats};
}

pid_t parent_of(pid_t process) {
  const std::string status = try_read_file(fmt::format("/proc/{}/status", process)).value_or("");
  const std::size_t field = status.find("\nPPid:");
  return field == std::string::npos
             ? 0
             : static_cast<pid_t>(std::strtol(status.c_str() + field + 6, nullptr, 10));
}

// Every proxy of a Hydra job is told the same port of mpiexec, and the job's number within the launch.
std::string hydra_job() {
  for (pid_t ancestor = getppid(); ancestor > 1; ancestor = parent_of(ancestor)) {
    const std::string command = try_read_file(fmt::format("/proc/{}/cmdline", ancestor)).value_or("");
    const auto words = split(command, '\0');
    if (!words.front().ends_with("hydra_pmi_proxy")) continue;
    std::string job;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] == "--control-port" || words[i - 1] == "--pgid") job.append(words[i]).append(" ");
    }
    return job;
  }
  return {};
}

std::optional<Launch> mpirun_launch(const Environment& environment) {
  const auto get = [&](std::string_view name) { return value_of(environment, name); };
  const std::string_view slurm_job = get("SLURM_JOB_ID");
  // The namespace repeats from launch to launch, but tells a spawned job from its parent.
  const std::string_view job_in_launch = get("PMIX_NAMESPACE");
  if (const auto key = get("OMPI_MCA_orte_precondition_transports");
      !key.empty() && environment.contains("OMPI_COMM_WORLD_SIZE")) {
    return launch_from(fmt::format("{} {}", key, job_in_launch), slurm_job);
  }
  // Set by the shim inside the launcher, if it was preloaded there.
  const std::string_view mark = get("TAUSHIM_LAUNCH");
  if (!job_in_launch.empty() && environment.contains("PRTE_LAUNCHED")) {
    return launch_from(fmt::format("{} {}", mark, job_in_launch), slurm_job, mark.empty());
  }
  if (environment.contains("PMI_RANK") && environment.contains("MPI_LOCALNRANKS")) {
    const std::string job = hydra_job();
    const bool is_spawned = environment.contains("PMI_SPAWNED");
    // Intel's proxies name no port. The jobs that a job spawns inherit its UUID.
    if (const auto uuid = get("I_MPI_HYDRA_UUID"); job.empty() && !uuid.empty())
      return launch_from(fmt::format("{} {}", uuid, is_spawned), slurm_job, is_spawned);
    // In MPICH 5, spawned jobs run under their parent's proxy, and nothing tells them from each other.
    if (!job.empty() || (!mark.empty() && !is_spawned)) {
      return launch_from(fmt::format("{} {}{}", mark, job, is_spawned ? "spawned" : ""), slurm_job,
                         mark.empty() || is_spawned);
    }
  }
  return std::nullopt;
}

// A Flux job id is unique only within its Flux instance, and each batch job is a separate instance.
std::optional<Launch> flux_launch(const Environment& environment) {
  // Flux spells an id's first letter in one of two ways, by the locale.
  const auto in_ascii = [&](std::string_view name) {
    return replace_all(std::string(value_of(environment, name)), "\xc6\x92", "f");
  };
  const std::string job = in_ascii("FLUX_JOB_ID");
  if (job.empty() || !environment.contains("FLUX_TASK_RANK")) return std::nullopt;
  return launch_from(fmt::format("{} {}", job, in_ascii("FLUX_JOB_ID_PATH")), job, true);
}

std::string slurm_step(const Environment& environment) {
  const std::string_view job = value_of(environment, "SLURM_JOB_ID");
  const std::string_view step = value_of(environment, "SLURM_STEP_ID");
  return job.empty() || step.empty() ? "" : fmt::format("{}.{}", job, step);
}

std::optional<Launch> pals_launch(const Environment& environment) {
  const std::string_view application = value_of(environment, "PALS_APID");
  // Slurm's plugin for Cray MPI sets PALS_APID to the step's id, which repeats when a job is requeued.
  if (application.empty() || application == slurm_step(environment)) return std::nullopt;
  const std::string_view pbs_job = value_of(environment, "PBS_JOBID");
  return launch_from(application, pbs_job.substr(0, pbs_job.find('.')));
}

std::optional<Launch> slurm_launch(const Environment& environment) {
  std::string name = slurm_step(environment);
  if (name.empty()) return std::nullopt;
  if (const auto restarts = value_of(environment, "SLURM_RESTART_COUNT"); !restarts.empty())
    name += fmt::format(".{}", restarts);
  return Launch{digest(fmt::format("{} {}", name, value_of(environment, "PMIX_NAMESPACE"))),
                replace_all(name, "/", "_")};
}

// Both variables begin with the seconds since the epoch.
std::time_t start_of_launch(const Environment& environment) {
  std::time_t start = 0;
  for (const char* name : {"SLURM_JOB_START_TIME", "TAUSHIM_LAUNCH"}) {
    const std::string_view text = value_of(environment, name);
    std::from_chars(text.data(), text.data() + text.size(), start);
  }
  return start;
}

}  // namespace

std::string digest(std::string_view text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return fmt::format("{:08x}{:08x}", crc32_z(0, bytes, text.size()), adler32_z(1, bytes, text.size()));
}

std::uint64_t unique_number() { return std::stoull(unique_launch().id, nullptr, 16) | 1; }

std::optional<Launch> identify_launch(const Environment& environment) {
  // The innermost launcher comes first, since ranks inherit the variables of those around it.
  for (const auto identify : {mpirun_launch, flux_launch, pals_launch, slurm_launch}) {
    if (std::optional<Launch> launch = identify(environment)) {
      launch->start = start_of_launch(environment);
      launch->command_id = value_of(environment, kCommandIdVariable);
      return launch;
    }
  }
  return std::nullopt;
}

Launch unique_launch() {
  utsname system{};
  uname(&system);
  return launch_from(fmt::format("{} {} {}", system.nodename, getpid(), epoch_nanoseconds()), "");
}

}  // namespace taushim
