#include "core/base/control_group.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

struct Limit {
  double value = HUGE_VAL;
  std::string folder;
  bool is_version_2 = false;
};

std::optional<double> number_in_file(const std::string& path) {
  return number_after(try_read_file(path).value_or(""), "");
}

// The least of `limit_in(folder, is_version_2)`. Of equal ones it takes the outermost, which holds the most.
Limit least_limit(std::string_view controller, std::optional<double> (*limit_in)(const std::string&, bool)) {
  Limit least;
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 ||
        (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0))
      continue;
    const bool is_version_2 = fields[1].empty();
    for (std::string_view group = fields[2];; group = group.substr(0, group.rfind('/'))) {
      const std::string folder = fmt::format("/sys/fs/cgroup/{}{}", is_version_2 ? "" : controller, group);
      if (const auto limit = limit_in(folder, is_version_2); limit && *limit <= least.value)
        least = {*limit, folder, is_version_2};
      if (group.find('/') == std::string_view::npos) break;
    }
  }
  return least;
}

}  // namespace

std::optional<MemoryGroup> MemoryGroup::of_this_process() {
  const Limit limit = least_limit("memory", [](const std::string& folder, bool is_version_2) {
    return number_in_file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
  });
  if (limit.value >= memory_of_host()) return std::nullopt;
  return MemoryGroup{limit.value,
                     limit.folder + (limit.is_version_2 ? "/memory.events" : "/memory.oom_control")};
}

std::uint32_t MemoryGroup::oom_kills() const {
  return static_cast<std::uint32_t>(
      number_after(try_read_file(events_file).value_or(""), "\noom_kill ").value_or(0));
}

double memory_of_host() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double cpus_of_control_group() {
  const Limit quota =
      least_limit("cpu", [](const std::string& folder, bool is_version_2) -> std::optional<double> {
        const std::string both =
            try_read_file(folder + (is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us")).value_or("");
        const auto time = number_after(both, "");
        if (!time) return std::nullopt;
        const auto period =
            is_version_2 ? number_after(both, " ") : number_in_file(folder + "/cpu.cfs_period_us");
        return period > 0 ? std::optional(*time / *period) : std::nullopt;
      });
  const Limit listed = least_limit("cpuset", [](const std::string& folder, bool is_version_2) {
    const auto list =
        try_read_file(folder + (is_version_2 ? "/cpuset.cpus.effective" : "/cpuset.effective_cpus"));
    const auto count = static_cast<double>(count_in_ranges(list.value_or("")));
    return count > 0 ? std::optional(count) : std::nullopt;
  });
  return std::min(quota.value, listed.value);
}

}  // namespace taushim
