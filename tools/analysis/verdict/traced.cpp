#include "tools/analysis/verdict/traced.hpp"

#include <algorithm>
#include <map>

namespace taushim {

WaitStates wait_states_of(TraceAnalysis analysis, const trace::Trace& trace, SiteIndex& index) {
  std::vector<std::uint32_t> ids;
  ids.reserve(analysis.sites.size());
  for (const CallSite& site : analysis.sites) ids.push_back(index.site_id(site));
  for (Wait& wait : analysis.waits) {
    for (std::uint32_t* site : {&wait.site, &wait.cause.after, &wait.cause.before}) {
      if (*site != kNoSite) *site = ids[*site];
    }
  }
  for (CriticalStep& step : analysis.critical_path) step.site = ids[step.site];
  analysis.sort();
  follow_to_roots(analysis.waits);
  const bool has_gaps = std::any_of(trace.processes.begin(), trace.processes.end(),
                                    [](auto& each) { return each.second.has_gaps; });
  return {false, std::move(analysis.waits), std::move(analysis.warnings), has_gaps,
          std::move(analysis.critical_path)};
}

WaitStates traced_waits(const trace::Trace& trace, SiteIndex& index) {
  TeamOfOne team;
  return wait_states_of(analyze_trace(trace, extent_of(trace, team).horizon, team), trace, index);
}

TraceEvidence evidence_of(const WaitStates& states, const SiteIndex& index) {
  TraceEvidence evidence;
  std::map<std::pair<int, Activity>, double> by_cause;
  for (const Wait& wait : states.waits) {
    evidence.waits[index.site(wait.site)][wait.root_rank] += wait.seconds;
    if (!wait.cause.in_mpi && wait.cause.before != kNoSite)
      by_cause[{wait.late_rank, wait.cause}] += wait.seconds;
  }
  std::map<int, double> longest;
  for (const auto& [key, seconds] : by_cause) {
    const auto& [rank, activity] = key;
    if (seconds <= longest[rank]) continue;
    longest[rank] = seconds;
    evidence.late_ranks[rank] = {
        activity.after == kNoSite ? std::nullopt : std::optional(index.site(activity.after)),
        index.site(activity.before)};
  }
  double length = 0;
  for (const CriticalStep& step : states.critical_path) length += step.seconds;
  for (const CriticalStep& step : states.critical_path) {
    const auto late = evidence.late_ranks.find(step.rank);
    if (!step.in_mpi && length > 0 && late != evidence.late_ranks.end())
      late->second.critical_share += step.seconds / length;
  }
  return evidence;
}

}  // namespace taushim
