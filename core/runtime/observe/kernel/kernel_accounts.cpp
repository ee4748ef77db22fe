#include "core/runtime/observe/kernel/kernel_accounts.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim::kernel {
namespace {

std::optional<double> number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + label.size()));
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return static_cast<double>(number);
}

std::string file_of_thread(pid_t thread, std::string_view name) {
  return try_read_file(fmt::format("/proc/self/task/{}/{}", thread, name)).value_or("");
}

std::optional<double> number_in_file(const std::string& path) {
  return number_after(try_read_file(path).value_or(""), "");
}

// The least of `limit_in(folder, is_version_2)` over the process's group and those above it, where a batch
// system sets its limits.
double least_limit(std::string_view controller, std::optional<double> (*limit_in)(const std::string&, bool)) {
  double least = HUGE_VAL;
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 ||
        (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0))
      continue;
    const bool is_version_2 = fields[1].empty();
    for (std::string_view group = fields[2];; group = group.substr(0, group.rfind('/'))) {
      const std::string folder = fmt::format("/sys/fs/cgroup/{}{}", is_version_2 ? "" : controller, group);
      least = std::min(least, limit_in(folder, is_version_2).value_or(least));
      if (group.find('/') == std::string_view::npos) break;
    }
  }
  return least;
}

}  // namespace

std::set<pid_t> threads() {
  std::set<pid_t> ids;
  for (const std::string& name : names_in("/proc/self/task")) ids.insert(std::stoi(name));
  return ids;
}

std::optional<double> cpu_seconds(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

std::optional<double> cpu_wait_seconds(pid_t thread) {
  const std::string counts = file_of_thread(thread, "schedstat");
  // A kernel that keeps no such counts may show zeros.
  const auto nanoseconds = counts.starts_with("0 0 0") ? std::nullopt : number_after(counts, " ");
  return nanoseconds ? std::optional(*nanoseconds / 1e9) : std::nullopt;
}

std::optional<ThreadState> state_of(pid_t thread) {
  constexpr std::size_t kMinorFaults = 7, kMajorFaults = 9, kUserTime = 11, kSystemTime = 12;
  const std::string facts = file_of_thread(thread, "stat");
  const auto fields = stat_fields(facts);
  if (fields.size() <= kSystemTime) return std::nullopt;
  const auto count = [&](std::size_t field) { return number_after(fields[field], "").value_or(0); };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  return ThreadState{fields[0] != "R", count(kUserTime) / ticks, count(kSystemTime) / ticks,
                     count(kMinorFaults) + count(kMajorFaults)};
}

KernelUse kernel_use(int who) {
  rusage use{};
  getrusage(static_cast<__rusage_who>(who), &use);
  return {static_cast<double>(use.ru_stime.tv_sec) + static_cast<double>(use.ru_stime.tv_usec) / 1e6,
          static_cast<double>(use.ru_minflt + use.ru_majflt)};
}

// The file says "running", or the call's number and then in hexadecimal its arguments, the stack pointer and
// the program counter. For a wait outside any call, the number is -1 and there are no arguments.
std::optional<SystemCall> system_call_of(pid_t thread) {
  const std::string line = file_of_thread(thread, "syscall");
  const auto words = split(trim(line), ' ');
  const std::optional<int> number = words.size() < 3 ? std::nullopt : integer_in(words[0]);
  if (!number) return std::nullopt;
  const auto hexadecimal = [&](std::size_t word) {
    std::uint64_t value = 0;
    if (words[word].starts_with("0x")) std::from_chars(words[word].begin() + 2, words[word].end(), value, 16);
    return value;
  };
  return SystemCall{*number, hexadecimal(1), hexadecimal(words.size() - 2), hexadecimal(words.size() - 1)};
}

std::optional<Io> io() {
  const std::string text = try_read_file("/proc/self/io").value_or("");
  const auto read = number_after(text, "rchar:"), written = number_after(text, "wchar:");
  const double transfers =
      number_after(text, "syscr:").value_or(0) + number_after(text, "syscw:").value_or(0);
  if (!read || !written) return std::nullopt;
  return Io{static_cast<std::uint64_t>(*read) + text.size(), static_cast<std::uint64_t>(*written),
            static_cast<std::uint64_t>(transfers)};
}

int system_call_filters() {
  const std::string status = try_read_file("/proc/thread-self/status").value_or("");
  const bool has_some = number_after(status, "\nSeccomp:").value_or(0) != 0;
  return static_cast<int>(number_after(status, "\nSeccomp_filters:").value_or(has_some ? 1 : 0));
}

void add_allowed_cpus(pid_t thread, format::Cpus& cpus) {
  decltype(cpus.words) own{};
  if (sched_getaffinity(thread, sizeof own, reinterpret_cast<cpu_set_t*>(own.data())) != 0) return;
  for (std::size_t i = 0; i < own.size(); ++i) cpus.words[i] |= own[i];
}

std::optional<Memory> memory() {
  const std::string status = try_read_file("/proc/thread-self/status").value_or("");
  const auto resident = number_after(status, "\nVmRSS:"), peak = number_after(status, "\nVmHWM:");
  return resident && peak ? std::optional(Memory{*resident * 1024, *peak * 1024}) : std::nullopt;
}

double memory_of_host() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double memory_of_control_group() {
  return least_limit("memory", [](const std::string& folder, bool is_version_2) {
    return number_in_file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
  });
}

double cpus_of_control_group() {
  const double quota =
      least_limit("cpu", [](const std::string& folder, bool is_version_2) -> std::optional<double> {
        const std::string both =
            try_read_file(folder + (is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us")).value_or("");
        const auto time = number_after(both, "");
        if (!time) return std::nullopt;
        const auto period =
            is_version_2 ? number_after(both, " ") : number_in_file(folder + "/cpu.cfs_period_us");
        return period > 0 ? std::optional(*time / *period) : std::nullopt;
      });
  const double listed = least_limit("cpuset", [](const std::string& folder, bool is_version_2) {
    const auto list =
        try_read_file(folder + (is_version_2 ? "/cpuset.cpus.effective" : "/cpuset.effective_cpus"));
    const auto count = static_cast<double>(count_in_ranges(list.value_or("")));
    return count > 0 ? std::optional(count) : std::nullopt;
  });
  return std::min(quota, listed);
}

}  // namespace taushim::kernel
