#include "core/format/process.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim::status {
namespace {

struct KernelView {
  char state = 0;
  std::uint64_t started = 0;
};

std::optional<KernelView> kernel_view_of(pid_t pid) {
  const std::string text = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const auto fields = stat_fields(text);
  constexpr std::size_t kStartTime = 19;
  if (fields.size() <= kStartTime || fields[0].empty()) return std::nullopt;
  KernelView view{.state = fields[0][0]};
  std::from_chars(fields[kStartTime].begin(), fields[kStartTime].end(), view.started);
  return view;
}

// Identifies the boot and the pid and time namespaces. A host name cannot, since containers set their own.
std::uint64_t find_pid_space() {
  std::error_code ignored;
  const auto link = [&](const char* path) { return std::filesystem::read_symlink(path, ignored).native(); };
  const auto boot = try_read_file("/proc/sys/kernel/random/boot_id");
  if (!boot || link("/proc/self") != std::to_string(getpid())) return 0;
  const auto digest = [](const std::string& text) -> std::uint64_t {
    return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
  };
  return digest(*boot) << 32 | digest(link("/proc/self/ns/pid") + link("/proc/self/ns/time"));
}

}  // namespace

format::Process this_process() {
  const auto view = kernel_view_of(getpid());
  return {.pid = getpid(), .pid_space = view ? find_pid_space() : 0, .started = view ? view->started : 0};
}

std::optional<Presence> presence_here(const format::Process& process) {
  static const std::uint64_t own_space = find_pid_space();
  if (own_space == 0 || process.pid_space != own_space || process.pid <= 0) return std::nullopt;
  const auto view = kernel_view_of(process.pid);
  // /proc may hide other users' processes.
  if (!view)
    return kill(process.pid, 0) != 0 && errno == ESRCH ? std::optional(Presence::gone) : std::nullopt;
  if (view->started != process.started || view->state == 'Z' || view->state == 'X') return Presence::gone;
  return view->state == 'T' || view->state == 't' ? Presence::stopped : Presence::running;
}

std::uint32_t count_threads() noexcept {
  struct stat tasks {};
  // A folder's link count is two plus its number of subfolders.
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 2
             ? static_cast<std::uint32_t>(tasks.st_nlink - 2)
             : 0;
}

}  // namespace taushim::status
