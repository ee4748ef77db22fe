#include <fmt/format.h>

#include <algorithm>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/blind_spots.hpp"
#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

// A few time slices: the scheduler alone can take that much from any run.
constexpr double kLeastSecondsPerRank = 0.01;
constexpr std::size_t kMostFindings = 5;

// Only ranks that exchange something can wait for one another.
bool has_seen_communication(const JobSummary& summary) {
  return std::ranges::any_of(summary.calls, [](const auto& call) {
    return kind_of_call(call.first).shape() != CallShape::local ||
           call.second.bytes_sent + call.second.bytes_received != 0;
  });
}

Verdict verdict_without_findings(const JobSummary& summary) {
  if (!summary.complete()) return Verdict::incomplete;
  if (!blind_spots_of(summary).empty()) return Verdict::has_blind_spot;
  if (summary.measured().most * kLeastFindingShare < kLeastSecondsPerRank) return Verdict::too_short;
  return has_seen_communication(summary) ? Verdict::healthy : Verdict::no_communication_seen;
}

template <class... Each>
void find_each(FindingSearch& search, std::type_identity<std::variant<Each...>> /*causes*/) {
  (Each::find(search), ...);
}

}  // namespace

bool FindingSearch::matters(double seconds) const {
  const JobSummary& summary = survey.summary;
  return seconds >= kLeastFindingShare * summary.measured().sum &&
         seconds >= kLeastSecondsPerRank * summary.ranks;
}

Diagnosis diagnose(const Survey& survey, const WaitStates& estimate, const WaitStates& waits) {
  FindingSearch search{survey, estimate, waits};
  for (const SiteProfile& site : survey.sites) search.unexplained.push_back(site.totals.seconds.sum);
  if (survey.summary.measured().most > 0 && survey.summary.inconsistent_ranks == 0)
    find_each(search, std::type_identity<Cause>());
  std::vector<Finding>& findings = search.findings;
  std::stable_sort(findings.begin(), findings.end(), [](auto& a, auto& b) { return a.seconds > b.seconds; });
  findings.resize(std::min(findings.size(), kMostFindings));
  const Verdict verdict = findings.empty() ? verdict_without_findings(survey.summary) : Verdict::has_findings;
  return {std::move(findings), verdict};
}

}  // namespace taushim
