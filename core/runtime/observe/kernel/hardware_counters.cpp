#include "core/runtime/observe/kernel/hardware_counters.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {
namespace {

bool has_counter_library() {
  return has_module([](std::string_view path) {
    const std::string_view name = file_name(path);
    return std::ranges::any_of(
        std::array{"libpapi", "libpfm", "liblikwid", "libperfmon", "libTAU", "libscorep", "libhpcrun"},
        [&](const char* start) { return name.starts_with(start); });
  });
}

}  // namespace

HardwareCounters::Events HardwareCounters::instructions_and_cycles() {
  return {{{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}, {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES}}};
}

HardwareCounters::HardwareCounters(pid_t thread, const Events& events) {
  if (has_counter_library()) return;
  for (std::size_t i = 0; i < events.size(); ++i) {
    perf_event_attr event{};
    event.type = events[i].type;
    event.size = PERF_ATTR_SIZE_VER3;
    event.config = events[i].config;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    event.exclude_kernel = event.exclude_hv = 1;
    const auto descriptor =
        static_cast<int>(syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor < 0) return;
    files_[i].emplace(descriptor, "a counter");
  }
}

std::optional<std::array<double, 2>> HardwareCounters::read() {
  constexpr std::uint64_t kMostNanosecondsOff = 1'000'000;
  std::array<double, 2> counts{};
  bool is_whole = files_[1] && !has_counter_library();
  for (std::size_t i = 0; i < files_.size() && is_whole; ++i) {
    struct {
      std::uint64_t count, enabled, running;
    } reading{};
    // An event runs for less time than it is enabled if the kernel makes it take turns with others.
    is_whole = ::read(files_[i]->descriptor(), &reading, sizeof reading) == sizeof reading &&
               reading.enabled - reading.running < kMostNanosecondsOff;
    counts[i] = static_cast<double>(reading.count);
  }
  if (is_whole) return counts;
  for (std::optional<File>& file : files_) file.reset();
  return std::nullopt;
}

}  // namespace taushim
