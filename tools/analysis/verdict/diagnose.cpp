#include <algorithm>

#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/survey/blind_spots.hpp"
#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

// A rank that is delayed makes others wait. So the rules that see a cause itself come before those that see
// only the waiting, and the least specific come last.
constexpr std::array kRules = {rules::separate_jobs,
                               rules::slow_start,
                               rules::idle_ranks,
                               rules::shared_cores,
                               rules::file_io,
                               rules::cpu_contention,
                               rules::slow_io,
                               rules::devices,
                               rules::sleeping,
                               rules::slow_transport,
                               rules::tiny_messages,
                               rules::no_progress,
                               rules::manager_bottleneck,
                               rules::bad_order,
                               rules::late_ranks,
                               rules::uneven_groups,
                               rules::kernel_time,
                               rules::slow_code,
                               rules::idle_threads,
                               rules::polling,
                               rules::changing_lateness,
                               rules::communication,
                               rules::unused_cpus,
                               rules::growing_memory};

// Only ranks that exchange something can wait for one another.
bool has_seen_communication(const JobSummary& summary) {
  return std::ranges::any_of(summary.calls, [](const auto& call) {
    return kind_of_call(call.first).shape() != CallShape::local ||
           call.second.bytes_sent + call.second.bytes_received != 0;
  });
}

Verdict verdict_without_findings(const JobSummary& summary, const Diagnosis& diagnosis) {
  if (!summary.complete()) return Verdict::incomplete;
  if (!blind_spots_of(summary).empty()) return Verdict::has_blind_spot;
  if (summary.measured().most < thresholds::kShortestRunSeconds) return Verdict::too_short;
  if (!has_seen_communication(summary)) return Verdict::no_communication_seen;
  const double total = diagnosis.budget().total(), needed = thresholds::kHealthyShare * total;
  const std::vector<DeviceUse> devices = device_uses_of(summary);
  if (diagnosis.budget().device_wait > 0 ||
      std::ranges::any_of(devices, [](const DeviceUse& use) { return !use.ranks.empty(); }))
    return Verdict::uses_devices;
  if (diagnosis.own_computing >= needed) return Verdict::healthy;
  return total - diagnosis.unexplained.total() < needed ? Verdict::unexplained : Verdict::unsampled;
}

// With no time for transfer the run would be that much shorter, but no shorter than its busiest rank.
Efficiency split_efficiency(const JobSummary& job, const WaitTable& waits) {
  Efficiency efficiency = efficiency_of(job);
  const double run = job.measured().most;
  if (run <= 0) return efficiency;
  const double moving = job.mpi().sum - (waits.budget.waiting - waits.in_finalize);
  efficiency.transfer = std::clamp(1 - moving / job.ranks / run, efficiency.communication, 1.0);
  efficiency.serialisation = efficiency.transfer > 0 ? efficiency.communication / efficiency.transfer : 1;
  return efficiency;
}

// Findings that cost time come first, then growing memory, and last those that call for no change.
std::pair<bool, double> priority_of(const Finding& finding) {
  const bool is_easy = finding.remedy == Remedy::launch || finding.remedy == Remedy::build;
  return {finding.remedy.has_value(),
          finding.gain.value_or(finding.gain_limit) * (is_easy ? thresholds::kEasyRemedyWeight : 1)};
}

// Returns the seconds of the findings that it drops.
double keep_the_best(std::vector<Finding>& findings, double run_seconds) {
  const double least = thresholds::kLeastGain * run_seconds;
  for (Finding& finding : findings) {
    if (finding.gain) finding.gain_limit = std::max(finding.gain_limit, *finding.gain);
  }
  std::ranges::stable_sort(findings, std::greater(), priority_of);
  double dropped = 0;
  std::size_t kept = 0;
  std::erase_if(findings, [&](const Finding& finding) {
    // These two matter even if they cost no time.
    if (std::holds_alternative<causes::GrowingMemory>(finding.cause) ||
        std::holds_alternative<causes::IdleDevice>(finding.cause))
      return false;
    if (finding.gain.value_or(finding.gain_limit) >= least && ++kept <= thresholds::kMostFindings)
      return false;
    dropped += finding.seconds;
    return true;
  });
  return dropped;
}

void account_for_rest(const Inquiry& inquiry, Diagnosis& diagnosis) {
  using enum WorkKind;
  const Kinds own = {ordinary};
  Kinds lost = {ordinary, unsampled};
  lost.flip();
  Unexplained& rest = diagnosis.unexplained;
  rest.waiting = inquiry.waiting();
  for (const SiteWaits& row : inquiry.waits.sites) rest.transfer += row.transfer;
  rest.other += sum_of(inquiry.seconds_of(lost)) + inquiry.idle_thread_seconds;
  for (std::size_t index = 0; index < kWorkKinds; ++index) {
    const auto kind = static_cast<WorkKind>(index);
    if (lost.has(kind) && sum_of(inquiry.seconds_of({kind})) > rest.other / 2) rest.main_other = kind;
  }
  diagnosis.own_computing =
      std::min(sum_of(inquiry.seconds_of(own)), diagnosis.budget().total() - rest.total());
  diagnosis.hottest = hottest_function(inquiry.job, own);
}

}  // namespace

bool Finding::has_source() const { return !path.empty() && is_users_code(path[step]); }

Diagnosis diagnose(const JobSummary& job, const TraceEvidence* trace, const WaitingShares* dated) {
  Diagnosis diagnosis{.waits = wait_table_of(job, trace != nullptr ? &trace->waits : nullptr, dated),
                      .groups = Groups::of(job),
                      .phases = phases_of(job)};
  diagnosis.efficiency = split_efficiency(job, diagnosis.waits);
  if (job.measured().most > 0 && std::ranges::none_of(blind_spots_of(job), &BlindSpot::misleads)) {
    Inquiry inquiry(job, diagnosis.groups, diagnosis.waits, trace);
    for (const auto rule : kRules) rule(inquiry);
    diagnosis.findings = std::move(inquiry.findings);
    diagnosis.unexplained.other = keep_the_best(diagnosis.findings, job.measured().most);
    account_for_rest(inquiry, diagnosis);
  }
  diagnosis.verdict =
      diagnosis.findings.empty() ? verdict_without_findings(job, diagnosis) : Verdict::has_findings;
  return diagnosis;
}

}  // namespace taushim
