#include "tools/analysis/symbols/user_frame.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

namespace taushim {
namespace {

using Origin = PathStep::Origin;

// Code whose source the user has at hand: not a header of the system, and not an installed package.
bool has_own_source(const PathStep& step) {
  const std::string& file = step.place.file;
  const auto has = [&](const char* part) { return file.find(part) != std::string::npos; };
  if (step.origin == Origin::script)
    return !has("-packages/") && !has("/lib/python") && !file.starts_with("<frozen");
  // The debug information of a distribution's libraries has relative source paths.
  return step.place.line != 0 &&
         (step.origin == Origin::program || !(file.starts_with("./") || file.starts_with("../"))) &&
         !file.starts_with("/usr/include/") && !file.starts_with("/usr/lib/") && !has("/include/c++/");
}

// OpenMP's runtime is an ancestor of all parallel work, but the user cares about the routine that calls it.
bool is_named(const PathStep& step) {
  const std::string& name = step.place.caller;
  return name != step.place.address && !name.starts_with("GOMP_") && !name.starts_with("gomp_") &&
         !name.starts_with("__kmp");
}

// Whether the function of `path[step]` is called from several places on the way to this site.
bool paths_part_above(const CallPath& path, std::size_t step, const Paths& paths) {
  const std::size_t inner = path.size() - step;
  return step != 0 && std::ranges::any_of(paths, [&](const auto& entry) {
           const CallPath& other = entry.first;
           return other.size() > inner &&
                  std::equal(path.rbegin(), path.rbegin() + static_cast<std::ptrdiff_t>(inner),
                             other.rbegin()) &&
                  other[other.size() - inner - 1] != path[step - 1];
         });
}

void add_callers(std::map<CallSite, CallerTotals>& all, const std::string& function, const Paths& paths,
                 const UserFrames& frames) {
  for (const auto& [path, totals] : paths) {
    const std::size_t step = path.empty() ? 0 : frames.step_to_show(path, paths);
    const CallSite site{function, path.empty() ? Place() : path[step].place};
    CallerTotals& sum = all.try_emplace(site, CallerTotals{site}).first->second;
    sum.totals.merge(totals);
    if (sum.path == nullptr || totals.seconds > sum.path_seconds)
      sum = {site, sum.totals, &path, step, totals.seconds};
  }
}

std::vector<CallerTotals> costliest_first(const std::map<CallSite, CallerTotals>& all) {
  std::vector<CallerTotals> list;
  list.reserve(all.size());
  for (const auto& [site, totals] : all) list.push_back(totals);
  std::ranges::stable_sort(list, std::greater(),
                           [](const CallerTotals& each) { return each.totals.seconds; });
  return list;
}

}  // namespace

std::size_t own_step(const CallPath& path) {
  // A distribution's libraries have relative source paths, and Python names generated code in angle brackets.
  const auto is_users = [](const PathStep& step) {
    const std::string& file = step.place.file;
    return has_own_source(step) && (step.origin != Origin::library || file.starts_with('/')) &&
           !file.starts_with("<_");
  };
  const auto is_in = [](const PathStep& step, std::initializer_list<const char*> starts) {
    return std::ranges::any_of(starts,
                               [&](const char* start) { return step.place.address.starts_with(start); });
  };
  // The libraries of languages and of the system, whose functions do only what a caller asks of them.
  const auto is_runtime = [&](const PathStep& step) {
    return step.place.line != 0 ||
           is_in(step, {"libc.", "libc-", "libm.", "libm-", "libmvec", "libpthread", "ld-", "libstdc++",
                        "libc++", "libgcc", "libgfortran", "libquadmath", "libifcore", "libgomp", "libomp",
                        "libiomp", "libpython", "python", "linux-vdso"});
  };
  const auto is_numerical = [&](const PathStep& step) {
    return is_in(step,
                 {"libblas", "libopenblas", "liblapack", "libscalapack", "libmkl_", "libblis", "libfftw"});
  };
  const std::array<std::function<bool(const PathStep&)>, 6> by_preference = {
      // Python's compiled modules may have source lines too, but those are seldom the user's.
      [&](const PathStep& step) { return step.origin == Origin::script && is_users(step); },
      is_users,
      [](const PathStep& step) { return step.origin == Origin::script; },
      [&](const PathStep& step) { return is_named(step) && !is_runtime(step) && !is_numerical(step); },
      [&](const PathStep& step) { return is_named(step) && !is_runtime(step); },
      [&](const PathStep& step) { return !is_runtime(step); }};
  for (const auto& fits : by_preference) {
    const auto found = std::find_if(path.rbegin(), path.rend(), fits);
    if (found != path.rend()) return static_cast<std::size_t>(path.rend() - found) - 1;
  }
  return path.size() - 1;
}

UserFrames::UserFrames(const JobSummary& job) : functions_(job.functions) {
  for (const auto& [name, totals] : functions_) work_ += totals.seconds;
  // With so few samples the shares of work would be noise, so they are not used.
  if (work_ < 0.2) work_ = 0;
}

double UserFrames::share_of_work(const PathStep& step) const {
  const auto found = work_ > 0 && is_named(step) ? functions_.find(step.place.function()) : functions_.end();
  return found == functions_.end() ? 0 : found->second.inclusive / work_;
}

std::size_t UserFrames::step_to_show(const CallPath& path, const Paths& paths) const {
  // The share of all work above which a routine is more than a wrapper. A library's routine needs more.
  constexpr double kSomeWork = 0.03, kMuchWork = 0.1;
  std::optional<std::size_t> last_own;
  for (std::size_t step = path.size(); step-- != 0;) {
    if (!has_own_source(path[step])) continue;
    if (path[step].origin == Origin::script || share_of_work(path[step]) >= kSomeWork) return step;
    if (path[step].origin == Origin::program && !paths_part_above(path, step, paths)) return step;
    // Above the frame where the paths diverge, each path has its own source line to show.
    if (path[step].origin == Origin::program && last_own && path[*last_own].origin == Origin::program)
      return step;
    last_own = step;
  }
  if (last_own && path[*last_own].origin == Origin::program) return *last_own;

  std::optional<std::size_t> parted;
  for (std::size_t step = path.size(); step-- != 0;) {
    if (path[step].origin == Origin::script || share_of_work(path[step]) >= kMuchWork) return step;
    const bool is_in_program = path[step].origin == Origin::program && path[step].place.caller != "main";
    if (is_in_program && is_named(path[step]) && !paths_part_above(path, step, paths)) return step;
    if (!parted && is_named(path[step]) && step + 1 < path.size() && paths_part_above(path, step + 1, paths))
      parted = step;
  }
  return parted.value_or(path.size() - 1);
}

std::vector<CallerTotals> callers_of(const std::string& function, const Paths& paths,
                                     const UserFrames& frames) {
  std::map<CallSite, CallerTotals> all;
  add_callers(all, function, paths, frames);
  return costliest_first(all);
}

std::vector<CallerTotals> callers_of(const JobSummary& job) {
  const UserFrames frames(job);
  std::map<CallSite, CallerTotals> all;
  for (const auto& [site, detail] : job.details) add_callers(all, site.function, detail.paths, frames);
  return costliest_first(all);
}

}  // namespace taushim
