#include "core/runtime/record/coarse_clock.hpp"

#include <sys/auxv.h>

#include <bit>
#include <charconv>
#include <ctime>
#include <string>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"

namespace taushim {
namespace {

// The vDSO data page that clock_gettime reads. Null if there is none, or libc does not use it.
const volatile std::uint64_t* page_of_clocks() {
  if (getauxval(AT_SYSINFO_EHDR) == 0) return nullptr;
  const std::string maps = read_file("/proc/self/maps");
  const std::size_t name = maps.find(" [vvar]\n");
  if (name == std::string::npos) return nullptr;
  std::uintptr_t start = 0;
  std::from_chars(&maps[maps.rfind('\n', name) + 1], &maps[name], start, 16);
  return std::bit_cast<const volatile std::uint64_t*>(start);
}

}  // namespace

// The page's layout is private to the kernel, so we search it for the clock's current value.
CoarseClock CoarseClock::of_kernel() noexcept {
  constexpr std::size_t kWords = 512;
  const GuestScope guest;
  static const volatile std::uint64_t* const page = unless_it_throws(page_of_clocks).value_or(nullptr);
  // The timer may tick during a search.
  for (int attempt = 0; page != nullptr && attempt < 3; ++attempt) {
    timespec now{};
    if (clock_gettime(CLOCK_MONOTONIC_COARSE, &now) != 0 || now.tv_nsec == 0) continue;
    for (std::size_t at = 0; at + 1 < kWords; ++at) {
      if (page[at] == static_cast<std::uint64_t>(now.tv_sec) &&
          page[at + 1] == static_cast<std::uint64_t>(now.tv_nsec))
        return CoarseClock(page + at);
    }
  }
  return {};
}

}  // namespace taushim
