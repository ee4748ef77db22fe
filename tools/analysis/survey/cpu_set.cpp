#include "tools/analysis/survey/cpu_set.hpp"

#include <charconv>

#include "core/base/text.hpp"

namespace taushim {

CpuSet cpus_listed(std::string_view list) {
  CpuSet cpus;
  for (const std::string_view range : split(list, ',')) {
    std::size_t first = 0;
    auto parsed = std::from_chars(range.begin(), range.end(), first);
    std::size_t last = first;
    if (parsed.ptr != range.end() && *parsed.ptr == '-')
      parsed = std::from_chars(parsed.ptr + 1, range.end(), last);
    if (parsed.ec != std::errc() || parsed.ptr != range.end() || last >= cpus.size()) return {};
    for (std::size_t cpu = first; cpu <= last; ++cpu) cpus.set(cpu);
  }
  return cpus;
}

}  // namespace taushim
