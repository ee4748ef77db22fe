#include "core/summary/own_code.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace taushim {

bool is_numerical_library(std::string_view name) {
  constexpr std::array kParts = {"blas",     "lapack",   "libmkl_", "libblis",    "libflame", "libarmpl",
                                 "libsci_",  "libessl",  "libnvpl", "libatlas",   "fftw",     "libelpa",
                                 "libpetsc", "libHYPRE", "mumps",   "libsuperlu", "libgsl",   "libcufft"};
  return name.starts_with("lib") && std::ranges::any_of(kParts, [&](const char* part) {
           return name.find(part) != std::string_view::npos;
         });
}

bool has_own_source(const PathStep& step) {
  const std::string& file = step.place.file;
  const auto has = [&](const char* part) { return file.find(part) != std::string::npos; };
  if (step.origin == PathStep::Origin::device) return false;
  if (step.origin == PathStep::Origin::script)
    return !has("-packages/") && !has("/lib/python") && !file.starts_with("<frozen");
  // The debug information of a distribution's libraries has relative source paths.
  return step.place.line != 0 &&
         (step.origin == PathStep::Origin::program || !(file.starts_with("./") || file.starts_with("../"))) &&
         !file.starts_with("/usr/include/") && !file.starts_with("/usr/lib/") && !has("/include/c++/");
}

// Python names generated code in angle brackets.
bool is_users_code(const PathStep& step) {
  const std::string& file = step.place.file;
  return has_own_source(step) && (step.origin != PathStep::Origin::library || file.starts_with('/')) &&
         !file.starts_with("<_");
}

bool is_named(const PathStep& step) {
  const std::string& name = step.place.caller;
  return name != step.place.address && !name.starts_with("GOMP_") && !name.starts_with("gomp_") &&
         !name.starts_with("__kmp");
}

// Code with lines comes here only if its source is not the user's.
bool is_in_runtime(const PathStep& step) {
  constexpr std::array kStarts = {"libc.",       "libc-",       "libm.",     "libm-",     "libmvec",
                                  "libpthread",  "ld-",         "libstdc++", "libc++",    "libgcc",
                                  "libgfortran", "libquadmath", "libifcore", "libgomp",   "libomp",
                                  "libiomp",     "libpython",   "python",    "linux-vdso"};
  return step.place.line != 0 || std::ranges::any_of(kStarts, [&](const char* start) {
           return step.place.address.starts_with(start);
         });
}

std::size_t own_step(const CallPath& path) {
  using Origin = PathStep::Origin;
  const std::array<std::function<bool(const PathStep&)>, 6> by_preference = {
      // Python's compiled modules may have source lines too, but those are seldom the user's.
      [](const PathStep& step) { return step.origin == Origin::script && is_users_code(step); },
      is_users_code,
      [](const PathStep& step) { return step.origin == Origin::script; },
      [](const PathStep& step) {
        return is_named(step) && !is_in_runtime(step) && !is_numerical_library(step.place.address);
      },
      [](const PathStep& step) { return is_named(step) && !is_in_runtime(step); },
      [](const PathStep& step) { return !is_in_runtime(step); }};
  // Nothing that the runtime of an accelerator calls is the program's, such as its compiler.
  const auto entry = std::ranges::find(path, Origin::device, &PathStep::origin);
  for (const auto& fits : by_preference) {
    const auto found = std::find_if(std::make_reverse_iterator(entry), path.rend(), fits);
    if (found != path.rend()) return static_cast<std::size_t>(path.rend() - found) - 1;
  }
  return std::min(path.size() - 1, static_cast<std::size_t>(entry - path.begin()));
}

}  // namespace taushim
