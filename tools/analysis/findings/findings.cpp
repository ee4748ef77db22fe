#include <fmt/format.h>

#include <algorithm>

#include "core/format/call_kinds.hpp"
#include "tools/analysis/findings/search.hpp"
#include "tools/analysis/survey/blind_spots.hpp"

namespace taushim {
namespace {

// In a shorter run, the scheduler alone can take a finding's share.
constexpr double kShortestRunSeconds = 0.2;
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
  if (summary.measured().most < kShortestRunSeconds) return Verdict::too_short;
  return has_seen_communication(summary) ? Verdict::healthy : Verdict::no_communication_seen;
}

// With no time for transfer the run would be that much shorter, but no shorter than its busiest rank.
Efficiency split_efficiency(const JobSummary& job, const TimeAccount& account) {
  Efficiency efficiency = efficiency_of(job);
  const double run = job.measured().most;
  if (run <= 0) return efficiency;
  const double moving = job.mpi().sum - (account.budget.waiting - account.in_finalize);
  efficiency.transfer = std::clamp(1 - moving / job.ranks / run, efficiency.communication, 1.0);
  efficiency.serialisation = efficiency.transfer > 0 ? efficiency.communication / efficiency.transfer : 1;
  return efficiency;
}

template <class... Each>
void find_each(FindingSearch& search, std::type_identity<std::variant<Each...>> /*causes*/) {
  (Each::find(search), ...);
}

}  // namespace

Diagnosis diagnose(const JobSummary& job, const TraceEvidence* trace) {
  FindingSearch search(job, account_for_time(job, trace != nullptr ? &trace->waiting : nullptr), trace);
  Diagnosis diagnosis{search.account.budget, split_efficiency(job, search.account)};
  if (job.measured().most > 0 && job.inconsistent_ranks == 0) find_each(search, std::type_identity<Cause>());

  diagnosis.findings = std::move(search.findings);
  std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::seconds);
  std::size_t costly = 0;
  std::erase_if(diagnosis.findings,
                [&](const Finding& finding) { return finding.seconds > 0 && ++costly > kMostFindings; });
  diagnosis.verdict = diagnosis.findings.empty() ? verdict_without_findings(job) : Verdict::has_findings;
  return diagnosis;
}

}  // namespace taushim
