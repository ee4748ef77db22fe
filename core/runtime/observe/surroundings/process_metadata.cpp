#include "core/runtime/observe/surroundings/process_metadata.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <initializer_list>

#include "core/base/clock.hpp"
#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/runtime/observe/surroundings/allocation.hpp"
#include "core/runtime/observe/surroundings/secrets.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {
namespace {

struct Field {
  std::string_view label;
  const char* key;
};

// Takes the first line of each label from a /proc file of `label: value` lines.
void add_proc_fields(Metadata& pairs, const Path& path, std::initializer_list<Field> fields) {
  std::string text(8192, '\0');  // Enough for the first processor; hundreds are slow to list.
  try {
    text.resize(File(path, O_RDONLY).read(text.data(), text.size()));
  } catch (const std::system_error&) {
    return;
  }
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    for (const Field& field : fields) {
      if (colon != std::string_view::npos && trim(line.substr(0, colon)) == field.label) {
        pairs.emplace(field.key, trim(line.substr(colon + 1)));
      }
    }
  }
}

std::string iso_time(const std::tm& time) {
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", time.tm_year + 1900, time.tm_mon + 1,
                     time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
}

void add_times(Metadata& pairs, std::uint64_t start_microseconds) {
  pairs["Starting Timestamp"] = std::to_string(start_microseconds);
  pairs["Timestamp"] = std::to_string(epoch_nanoseconds() / 1000);
  const auto start = static_cast<std::time_t>(start_microseconds / 1'000'000);
  std::tm time{};
  if (gmtime_r(&start, &time) != nullptr) pairs["UTC Time"] = iso_time(time) + "Z";
  if (localtime_r(&start, &time) != nullptr) {
    const long minutes = std::labs(time.tm_gmtoff) / 60;
    pairs["Local Time"] = fmt::format("{}{}{:02}:{:02}", iso_time(time), time.tm_gmtoff < 0 ? '-' : '+',
                                      minutes / 60, minutes % 60);
  }
}

void add_machine(Metadata& pairs) {
  utsname system{};
  uname(&system);
  pairs.insert({{"Hostname", system.nodename},
                {"Node Name", system.nodename},
                {"OS Name", system.sysname},
                {"OS Version", system.version},
                {"OS Release", system.release},
                {"OS Machine", system.machine},
                {"TAU Architecture", system.machine}});
  add_proc_fields(pairs, "/proc/cpuinfo",
                  {{"vendor_id", "CPU Vendor"},
                   {"model name", "CPU Type"},
                   {"cpu MHz", "CPU MHz"},
                   {"cpu cores", "CPU Cores"},
                   {"cache size", "Cache Size"}});
  add_proc_fields(pairs, "/proc/meminfo", {{"MemTotal", "Memory Size"}});
}

// Launchers pass the job's own identity and layout in variables like the user's.
bool is_launchers_own(std::string_view name) {
  constexpr std::array kStarts = {"OMPI_MCA_orte_",
                                  "OMPI_MCA_ess",
                                  "OMPI_MCA_pmix",
                                  "OMPI_MCA_initial_wdir",
                                  "OMPI_MCA_shmem_RUNTIME",
                                  "OMPI_MCA_mca_base_env_list",
                                  "OMPI_MCA_cpu_type",
                                  "OMPI_MCA_num_",
                                  "OMPI_MCA_plm",
                                  "OMPI_MCA_mpi_oversubscribe",
                                  "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
                                  "I_MPI_HYDRA_UUID",
                                  "I_MPI_INFO_",
                                  "I_MPI_PIN_INFO",
                                  "I_MPI_PIN_MAPPING"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

// These steer threads, MPI, the network's libraries, numerical libraries, the allocator and Python's cache.
void add_steering_variables(Metadata& pairs, const Environment& environment) {
  constexpr std::array kPrefixes = {"OMP_",
                                    "GOMP_",
                                    "KMP_",
                                    "OMPI_MCA_",
                                    "MPIR_CVAR_",
                                    "MPICH_",
                                    "I_MPI_",
                                    "MV2_",
                                    "MVP_",
                                    "UCX_",
                                    "UCC_",
                                    "HCOLL_",
                                    "FI_",
                                    "PSM2_",
                                    "PSM3_",
                                    "NCCL_",
                                    "MKL_",
                                    "OPENBLAS_",
                                    "BLIS_",
                                    "FLEXIBLAS",
                                    "MALLOC_",
                                    "GLIBC_TUNABLES",
                                    "PYTHONDONTWRITEBYTECODE",
                                    "PYTHONPYCACHEPREFIX"};
  for (const auto& variable : environment) {
    const std::string& name = variable.first;
    const auto starts = [&](const char* prefix) { return name.starts_with(prefix); };
    if ((std::ranges::any_of(kPrefixes, starts) || name.ends_with("_NUM_THREADS")) && !names_a_secret(name) &&
        !is_launchers_own(name))
      pairs.emplace(name, without_secrets(variable.second, environment));
  }
}

// Records Python's script, or the module after -m. Options' values look alike, so a .py name is preferred.
void add_script(Metadata& pairs, std::string_view arguments) {
  if (!Path(pairs["Executable"]).filename().native().starts_with("python")) return;
  const auto words = split(arguments, '\0');
  auto script = std::find_if(words.begin() + 1, words.end(),
                             [](std::string_view word) { return word.ends_with(".py"); });
  const auto module = std::find(words.begin() + 1, script, "-m");
  if (module != script && module + 1 != words.end() && !module[1].starts_with("mpi4py")) script = module + 1;
  if (script == words.end() && words.size() > 1 && !words[1].starts_with('-')) script = words.begin() + 1;
  if (script != words.end()) pairs["Script"] = *script;
}

void add_process(Metadata& pairs, const Environment& environment) {
  pairs["pid"] = std::to_string(getpid());
  pairs["tid"] = std::to_string(kernel_thread_id());
  add_proc_fields(pairs, "/proc/self/status",
                  {{"Cpus_allowed", "CPUs Allowed"},
                   {"Cpus_allowed_list", "CPUs Allowed List"},
                   {"Mems_allowed", "Memories Allowed"},
                   {"Mems_allowed_list", "Memories Allowed List"}});
  if (const auto cpus = pairs.find("CPUs Allowed List"); cpus != pairs.end()) {
    const bool has_all = cpus->second == fmt::format("0-{}", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    pairs["CPU Binding"] = has_all ? "none" : cpus->second;
  }
  std::error_code ignored;
  pairs["Executable"] = std::filesystem::read_symlink("/proc/thread-self/exe", ignored);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const Frame entry = locate_code(reinterpret_cast<const void*>(getauxval(AT_ENTRY)));
  if (!entry.build_id.empty()) pairs["Build ID"] = entry.build_id;
  pairs["CWD"] = std::filesystem::current_path(ignored);
  std::string arguments =
      without_secrets(try_read_file("/proc/thread-self/cmdline").value_or(""), environment);
  if (!arguments.empty()) arguments.pop_back();
  add_script(pairs, arguments);
  pairs["Command Line"] = replace_all(std::move(arguments), std::string_view("\0", 1), " ");
}

}  // namespace

Metadata collect_metadata(const Environment& environment, const Settings& settings,
                          std::uint64_t start_microseconds) {
  Metadata pairs = {{"TAU Version", "taushim " TAUSHIM_VERSION},
                    {"TAU Config", "none: taushim is an independent implementation"},
                    {"TAU Makefile", "none"},
                    {"TAU_THROTTLE", "off"}};
  add_times(pairs, start_microseconds);
  add_machine(pairs);
  add_process(pairs, environment);
  pairs.merge(batch_job_metadata(environment));
  pairs.merge(limits_and_topology());
  add_steering_variables(pairs, environment);
  if (const std::string_view user = value_of(environment, "USER"); !user.empty()) pairs["username"] = user;
  for (const Setting& setting : setting_table()) {
    if (std::string value = setting.show(settings); !value.empty())
      pairs.emplace(setting.name, std::move(value));
  }
  pairs.insert(settings.metadata.begin(), settings.metadata.end());
  return pairs;
}

}  // namespace taushim
