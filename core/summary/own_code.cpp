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

bool is_runtime_library(std::string_view name) {
  constexpr std::array kStarts = {"libc.",       "libc-",       "libm.",     "libm-",     "libmvec",
                                  "libpthread",  "ld-",         "libstdc++", "libc++",    "libgcc",
                                  "libgfortran", "libquadmath", "libifcore", "libgomp",   "libomp",
                                  "libiomp",     "libpython",   "python",    "linux-vdso"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

bool is_python_module(std::string_view name) {
  return name.find("python") != std::string_view::npos || name.ends_with(".abi3.so");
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
  return step.place.line != 0 || is_runtime_library(step.place.address);
}

bool only_calls_back(const CallPath& path, std::size_t step) {
  return path[step].origin == PathStep::Origin::library &&
         std::ranges::count(std::span(path).subspan(step), PathStep::Origin::program, &PathStep::origin) != 0;
}

std::size_t own_step(const CallPath& path) {
  using Origin = PathStep::Origin;
  const auto is_named_code = [&](std::size_t i) {
    return is_named(path[i]) && !is_in_runtime(path[i]) && !only_calls_back(path, i);
  };
  const std::array<std::function<bool(std::size_t)>, 6> by_preference = {
      // Python's compiled modules may have source lines too, but those are seldom the user's.
      [&](std::size_t i) { return path[i].origin == Origin::script && is_users_code(path[i]); },
      [&](std::size_t i) { return is_users_code(path[i]); },
      [&](std::size_t i) { return path[i].origin == Origin::script; },
      [&](std::size_t i) { return is_named_code(i) && !is_numerical_library(path[i].place.address); },
      is_named_code,
      [&](std::size_t i) { return !is_in_runtime(path[i]); }};
  // Nothing that the runtime of an accelerator calls is the program's, such as its compiler.
  const auto entry =
      static_cast<std::size_t>(std::ranges::find(path, Origin::device, &PathStep::origin) - path.begin());
  for (const auto& fits : by_preference) {
    for (std::size_t i = entry; i-- != 0;) {
      if (fits(i)) return i;
    }
  }
  return std::min(path.size() - 1, entry);
}

}  // namespace taushim
