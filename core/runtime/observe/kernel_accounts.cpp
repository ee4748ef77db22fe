#include "core/runtime/observe/kernel_accounts.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <charconv>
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
  constexpr std::size_t kUserTime = 11, kSystemTime = 12;
  const std::string facts = file_of_thread(thread, "stat");
  const auto fields = stat_fields(facts);
  if (fields.size() <= kSystemTime) return std::nullopt;
  const auto seconds = [&](std::size_t field) {
    return number_after(fields[field], "").value_or(0) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  return ThreadState{fields[0] != "R", seconds(kUserTime), seconds(kSystemTime)};
}

// The file says "running", or -1 for a wait outside any call, or the call's number and its arguments in
// hexadecimal.
std::optional<SystemCall> system_call_of(pid_t thread) {
  const std::string line = file_of_thread(thread, "syscall");
  const auto words = split(line, ' ');
  SystemCall call;
  if (words.size() < 2 || !words[1].starts_with("0x") ||
      std::from_chars(words[0].begin(), words[0].end(), call.number).ec != std::errc() || call.number < 0)
    return std::nullopt;
  std::from_chars(words[1].begin() + 2, words[1].end(), call.first_argument, 16);
  return call;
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
  const std::string status = try_read_file("/proc/self/status").value_or("");
  const auto resident = number_after(status, "\nVmRSS:"), peak = number_after(status, "\nVmHWM:");
  return resident && peak ? std::optional(Memory{*resident * 1024, *peak * 1024}) : std::nullopt;
}

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const bool is_version_2 = fields[1].empty();
    // A batch system sets the limit on a group above the rank's.
    for (std::string_view group = fields[2];; group = group.substr(0, group.rfind('/'))) {
      const std::string file = is_version_2
                                   ? fmt::format("/sys/fs/cgroup{}/memory.max", group)
                                   : fmt::format("/sys/fs/cgroup/memory{}/memory.limit_in_bytes", group);
      limit = std::min(limit, number_after(try_read_file(file).value_or(""), "").value_or(limit));
      if (group.find('/') == std::string_view::npos) break;
    }
  }
  return limit;
}

}  // namespace taushim::kernel
