#include "core/runtime/observe/surroundings/launcher_cpu.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"

namespace taushim {

LauncherCpu::LauncherCpu() {
  // As the kernel shortens them, to 15 letters.
  constexpr std::array kNames = {"(mpirun",     "(mpiexec", "(orte",       "(prte", "(hydra_",
                                 "(slurmstepd", "(srun",    "(flux-shell", "(pals"};
  pid_t process = getppid();
  for (int depth = 0; depth < 8 && process > 1; ++depth) {
    const std::string facts = try_read_file(fmt::format("/proc/{}/stat", process)).value_or("");
    if (std::ranges::any_of(kNames, [&](const char* name) { return facts.find(name) != std::string::npos; }))
      processes_.push_back(process);
    const auto fields = stat_fields(facts);
    process = fields.size() > 1 ? integer_in(fields[1]).value_or(0) : 0;
  }
  before_ = total();
}

double LauncherCpu::total() const {
  double seconds = 0;
  for (const pid_t process : processes_) {
    if (clockid_t clock = 0; clock_getcpuclockid(process, &clock) == 0)
      seconds += kernel::cpu_seconds(clock).value_or(0);
  }
  return seconds;
}

std::optional<double> LauncherCpu::seconds() const {
  return processes_.empty() ? std::nullopt : std::optional(std::max(0.0, total() - before_));
}

}  // namespace taushim
