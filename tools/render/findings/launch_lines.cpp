#include "tools/render/findings/launch_lines.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace taushim {

std::string LaunchLines::ranks(int count) const {
  return fmt::format("{} -n {}",
                     is_launched_by("srun")    ? "srun"
                     : is_launched_by("Flux")  ? "flux run"
                     : is_launched_by("Hydra") ? "mpiexec"
                                               : "mpirun",
                     count);
}

std::string LaunchLines::ranks_beyond_cores(int count) const {
  if (is_launched_by("srun")) return ranks(count) + " --overcommit --cpu-bind=none";
  if (is_launched_by("Hydra")) return ranks(count) + " -bind-to none";
  if (is_launched_by("Flux")) return fmt::format("flux run --tasks-per-node, for {} tasks in all", count);
  return ranks(count) + " --oversubscribe --bind-to none --mca mpi_yield_when_idle 1";
}

std::string LaunchLines::bind_to_cores() const {
  if (is_launched_by("srun")) return "srun --cpu-bind=cores";
  if (is_launched_by("Flux")) return "flux run -o cpu-affinity=per-task";
  if (mpi() == "Intel MPI") return "I_MPI_PIN_DOMAIN=core";
  return is_launched_by("Hydra") ? "mpiexec -bind-to core" : "mpirun --bind-to core";
}

std::string LaunchLines::cores_for_each_rank(std::size_t count) const {
  if (is_launched_by("srun")) return fmt::format("srun --cpus-per-task={}", count);
  if (is_launched_by("Flux")) return fmt::format("flux run --cores-per-task={}", count);
  if (mpi() == "Intel MPI") return fmt::format("I_MPI_PIN_DOMAIN={}", count);
  return fmt::format("{}{}",
                     is_launched_by("Hydra") ? "mpiexec -bind-to core:" : "mpirun --map-by slot:PE=", count);
}

std::string LaunchLines::device_for_each_rank(std::string_view variable) const {
  if (is_launched_by("srun")) return "srun --gpu-bind=single:1";
  if (is_launched_by("Flux")) return "flux run --gpus-per-task=1 -o gpu-affinity=per-task";
  return fmt::format("{} sh -c '{}=${} exec \"$@\"' sh PROGRAM", ranks(job_.world_size), variable,
                     is_launched_by("Hydra") ? "MPI_LOCALRANKID" : "OMPI_COMM_WORLD_LOCAL_RANK");
}

std::string LaunchLines::whole_nodes() const {
  const std::string_view system = job_.metadata_value("Batch System");
  return system == "Slurm"  ? " (sbatch --exclusive)"
         : system == "PBS"  ? " (qsub -l place=excl)"
         : system == "LSF"  ? " (bsub -x)"
         : system == "Flux" ? " (flux batch --exclusive)"
                            : "";
}

std::string LaunchLines::without_hosts(const std::vector<std::string>& hosts) const {
  const std::string_view system = job_.metadata_value("Batch System");
  if (system == "Slurm") return fmt::format(" (sbatch --exclude={})", fmt::join(hosts, ","));
  return system == "LSF" ? fmt::format(" (bsub -R \"select[hname!={}]\")", fmt::join(hosts, " && hname!="))
                         : "";
}

// A library's own variable overrides OpenMP's, so each one that the job sets must change too.
std::string LaunchLines::threads(std::size_t count) const {
  std::string settings = fmt::format("OMP_NUM_THREADS={}", count);
  for (const auto& [name, value] : job_.metadata) {
    if (name.ends_with("_NUM_THREADS") && name != "OMP_NUM_THREADS")
      settings += fmt::format(" {}={}", name, count);
  }
  return settings;
}

std::string LaunchLines::progress_thread() const {
  return mpi() == "Intel MPI"                     ? "I_MPI_ASYNC_PROGRESS=1"
         : mpi() == "Cray MPICH"                  ? "MPICH_ASYNC_PROGRESS=1"
         : mpi() == "MPICH" || mpi() == "MVAPICH" ? "MPIR_CVAR_ASYNC_PROGRESS=1"
                                                  : "";
}

std::string LaunchLines::less_spinning() const {
  for (const auto& [name, value] : job_.metadata) {
    if (name.ends_with("_ASYNC_PROGRESS") && job_.metadata_value(name) != "0")
      return fmt::format(" Or unset {}.", name);
  }
  return mpi() == "Open MPI" ? " Or let a waiting thread give way: OMPI_MCA_mpi_yield_when_idle=1." : "";
}

std::vector<std::string> LaunchLines::transport_settings() const {
  std::vector<std::string> settings;
  // Within a host, only a setting that names TCP or turns something off can be at fault.
  const bool has_fabric = !job_.metadata_value("Fabric Devices").empty();
  for (const std::string name :
       {"OMPI_MCA_btl", "OMPI_MCA_pml", "UCX_TLS", "UCX_NET_DEVICES", "FI_PROVIDER", "I_MPI_FABRICS",
        "I_MPI_OFI_PROVIDER", "MPIR_CVAR_NOLOCAL", "MPIR_CVAR_NO_LOCAL"}) {
    const std::string_view value = job_.metadata_value(name);
    const bool restricts = value.find("tcp") != std::string_view::npos || value.starts_with('^') ||
                           value == "ofi" || name.ends_with("LOCAL");
    if (!value.empty() && (restricts || has_fabric)) settings.push_back(fmt::format("{}={}", name, value));
  }
  return settings;
}

std::string LaunchLines::own_launcher() const {
  if (is_launched_by("srun")) return mpi() == "Open MPI" ? "srun --mpi=pmix" : "srun --mpi=pmi2";
  return fmt::format("the mpirun of {}, which lies beside the mpicc that built the program", mpi());
}

std::string_view LaunchLines::mpi() const {
  // Those that derive from MPICH may name it too, so it comes last.
  constexpr auto kNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"Open MPI", "Open MPI"},
                                                                    {"Intel(R) MPI", "Intel MPI"},
                                                                    {"CRAY MPICH", "Cray MPICH"},
                                                                    {"MVAPICH", "MVAPICH"},
                                                                    {"MPICH", "MPICH"}});
  const std::string_view version = job_.metadata_value("MPI Library Version");
  const auto* const found = std::ranges::find_if(
      kNames, [&](const auto& name) { return version.find(name.first) != std::string_view::npos; });
  return found != kNames.end() ? found->second : "the program's MPI";
}

}  // namespace taushim
