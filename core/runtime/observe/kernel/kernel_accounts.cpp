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
  constexpr std::size_t kMinorFaults = 7, kMajorFaults = 9, kUserTime = 11, kSystemTime = 12,
                        kAddressSpace = 20, kResidentPages = 21;
  const std::string facts = file_of_thread(thread, "stat");
  const auto fields = stat_fields(facts);
  if (fields.size() <= kResidentPages) return std::nullopt;
  const auto count = [&](std::size_t field) { return number_after(fields[field], "").value_or(0); };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  return ThreadState{
      fields[0] != "R",           count(kUserTime) / ticks,
      count(kSystemTime) / ticks, count(kMinorFaults) + count(kMajorFaults),
      count(kAddressSpace),       count(kResidentPages) * static_cast<double>(sysconf(_SC_PAGESIZE))};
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
  SystemCall call{
      .number = *number, .sp = hexadecimal(words.size() - 2), .ip = hexadecimal(words.size() - 1)};
  for (std::size_t i = 0; i < call.arguments.size() && i + 3 < words.size(); ++i)
    call.arguments[i] = hexadecimal(i + 1);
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
  const std::string status = try_read_file("/proc/thread-self/status").value_or("");
  const auto resident = number_after(status, "\nVmRSS:"), peak = number_after(status, "\nVmHWM:");
  return resident && peak ? std::optional(Memory{*resident * 1024, *peak * 1024}) : std::nullopt;
}

}  // namespace taushim::kernel
