#include "tools/analysis/symbols/user_frame.hpp"

#include <algorithm>
#include <optional>

namespace taushim {
namespace {

using Origin = PathStep::Origin;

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
