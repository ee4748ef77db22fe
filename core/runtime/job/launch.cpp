#include "core/runtime/job/launch.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>

#include "core/base/clock.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

// A digest, since Open MPI's key is not ours to store.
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

}  // namespace

std::string digest(std::string_view text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return fmt::format("{:08x}{:08x}", crc32_z(0, bytes, text.size()), adler32_z(1, bytes, text.size()));
}

std::uint64_t unique_number() { return std::stoull(unique_launch().id, nullptr, 16) | 1; }

std::optional<Launch> identify_launch(const Environment& environment) {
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
    if (!job.empty() || (!mark.empty() && !environment.contains("PMI_SPAWNED"))) {
      return launch_from(fmt::format("{} {}", mark, job), slurm_job, mark.empty());
    }
  }
  if (const auto step = get("SLURM_STEP_ID"); !slurm_job.empty() && !step.empty()) {
    std::string name = fmt::format("{}.{}", slurm_job, step);
    if (const auto restarts = get("SLURM_RESTART_COUNT"); !restarts.empty())
      name += fmt::format(".{}", restarts);
    return Launch{digest(fmt::format("{} {}", name, job_in_launch)), replace_all(name, "/", "_")};
  }
  return std::nullopt;
}

Launch unique_launch() {
  utsname system{};
  uname(&system);
  return launch_from(fmt::format("{} {} {}", system.nodename, getpid(), epoch_nanoseconds()), "");
}

}  // namespace taushim
