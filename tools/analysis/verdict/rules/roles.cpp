// Faults that come from ranks having different roles.
#include <algorithm>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

using Role = causes::IdleRanks::Role;

// The share of the run in which the group's ranks work. A rank that looks for messages often sleeps in
// between.
double work_share_of(const JobSummary& job, const Group& group) {
  double work = 0;
  for (const std::size_t i : group.members)
    work += std::max(0.0, job.facts[i].outside_mpi() - job.facts[i].blocked);
  return work / static_cast<double>(group.members.size()) / job.measured().most;
}

// Managers are a few ranks to which the others send most of their messages, and which answer them.
bool manages(const JobSummary& job, const Groups& groups, const Group& group) {
  const std::vector<int> ranks = rank_numbers(job, group.members);
  const auto size = static_cast<double>(ranks.size());
  const auto clients = std::ranges::count_if(job.facts, [&](const RankFacts& rank) {
    return std::ranges::binary_search(ranks, rank.main_receiver) &&
           !std::ranges::binary_search(ranks, rank.rank);
  });
  return groups.all.size() > 1 && size <= std::max(1.0, thresholds::kFewRanks * job.ranks) &&
         static_cast<double>(clients) >= thresholds::kMostRanks * (job.ranks - size) &&
         job.facts[group.members[0]].main_receiver >= 0;
}

// Claims all the waiting of these ranks.
Inquiry::Claimed claim_waiting_of(Inquiry& inquiry, const std::vector<std::size_t>& ranks) {
  const JobSummary& job = inquiry.job;
  double in_finalize = 0;
  for (const std::size_t i : ranks) in_finalize += job.measured().most - job.facts[i].seconds;
  Inquiry::Claimed claimed{std::min(in_finalize, inquiry.waits.in_finalize)};
  inquiry.waits.in_finalize -= claimed.seconds;
  double most = claimed.seconds;
  for (SiteWaits& row : inquiry.waits.sites) {
    double there = 0;
    for (const std::size_t i : ranks) there += job.facts[i].seconds_at(row.key);
    there = std::min(there, row.waiting);
    row.waiting -= there;
    claimed.seconds += there;
    if (there > most) std::tie(most, claimed.site) = std::pair(there, &row);
  }
  return claimed;
}

// All ranks wait in the same few calls, although none of them is busy.
void wait_for_other_job(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const double each = inquiry.loads.waiting_beyond_stretches(inquiry.waiting());
  if (!meets_other_jobs(job) || !inquiry.matters(each * job.ranks, thresholds::kMovingShare)) return;
  const Inquiry::Claimed claimed = inquiry.claim_waiting(each * job.ranks);
  Finding finding{
      .cause = causes::IdleRanks{Role::waits_for_other_job, job.compute().most / job.measured().most},
      .remedy = Remedy::launch,
      .seconds = claimed.seconds,
      .gain_limit = each,
      .is_estimate = true,
      .ranks = inquiry.worst_ranks(inquiry.for_each_rank([](const RankFacts& rank) { return rank.mpi; }))};
  inquiry.locate(finding, claimed.site);
  inquiry.findings.push_back(std::move(finding));
}

}  // namespace

void rules::idle_ranks(Inquiry& inquiry) {
  wait_for_other_job(inquiry);
  const JobSummary& job = inquiry.job;
  std::vector<std::size_t> idle;
  causes::IdleRanks cause;
  double busiest = 0;
  for (const Group& group : inquiry.groups.all) {
    const double share = work_share_of(job, group);
    busiest = std::max(busiest, share);
    if (share >= thresholds::kIdleRankWork) continue;
    const bool is_manager = manages(job, inquiry.groups, group);
    if (!is_manager && share >= thresholds::kSerialShare) continue;
    idle.insert(idle.end(), group.members.begin(), group.members.end());
    cause = {is_manager ? Role::manager : cause.role, std::max(cause.work_share, share)};
  }
  if (idle.empty() || busiest < thresholds::kBusyRankWork) return;
  // Workers that hardly work are not spare, but starved.
  const bool has_busy_manager = std::ranges::any_of(inquiry.groups.all, [&](const Group& group) {
    return work_share_of(job, group) >= thresholds::kBusyRankWork && job.ranks > 2 &&
           manages(job, inquiry.groups, group);
  });
  if (has_busy_manager) return;

  // Even where it is no finding, the waiting of these ranks is by design, and no other rule may claim it.
  std::ranges::sort(idle);
  const Inquiry::Claimed claimed = claim_waiting_of(inquiry, idle);
  Finding finding{
      .cause = cause,
      .confidence = cause.role == Role::manager && job.ranks > 2 ? Confidence::measured : Confidence::likely,
      .remedy = Remedy::launch,
      .seconds = claimed.seconds,
      .is_estimate = claimed.is_estimate(),
      .ranks = rank_numbers(job, idle)};
  for (const std::size_t i : idle) finding.seconds += job.facts[i].blocked;
  inquiry.claim_work_of(idle, HUGE_VAL);
  inquiry.loads.leave_out(idle);
  // As if their cores took an even share of the others' work.
  ByRank saved = inquiry.loads.totals();
  for (double& seconds : saved) seconds *= static_cast<double>(idle.size()) / job.ranks;
  finding.gain_limit = inquiry.loads.gain(inquiry.loads.without(saved), inquiry.waiting());
  finding.hosts = inquiry.hosts_of(finding.ranks);
  inquiry.locate(finding, claimed.site);
  // Where a host has more ranks than CPUs, the idle rank's core is in use already.
  const RankFacts& first = job.facts[idle[0]];
  const bool is_core_used =
      first.host_cpus != 0 && std::ranges::count(job.facts, first.host, &RankFacts::host) > first.host_cpus;
  if (!is_core_used && inquiry.matters(finding.seconds)) inquiry.findings.push_back(std::move(finding));
}

void rules::manager_bottleneck(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  // With one worker, a manager cannot be told from any other busier rank.
  if (job.ranks <= 2) return;
  const auto manager = std::ranges::find_if(inquiry.groups.all, [&](const Group& group) {
    return work_share_of(job, group) >= thresholds::kBusyRankWork && manages(job, inquiry.groups, group);
  });
  if (manager == inquiry.groups.all.end() || !inquiry.matters(inquiry.waiting(), thresholds::kMovingShare))
    return;
  std::vector<std::size_t> workers;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    if (!std::ranges::binary_search(manager->members, i)) workers.push_back(i);
  }
  const std::vector<int> ranks = rank_numbers(job, manager->members);
  const double work_share = work_share_of(job, *manager);
  const Inquiry::Claimed claimed = claim_waiting_of(inquiry, workers);
  const Contrast contrast(job, ranks, job.facts.size(), inquiry.delays());
  const double each = claimed.seconds / static_cast<double>(workers.size());
  Finding finding{.cause = causes::ManagerBottleneck{work_share, contrast.culprit(each)},
                  .remedy = Remedy::input,
                  .seconds = claimed.seconds,
                  .gain_limit = each,
                  .is_estimate = claimed.is_estimate(),
                  .ranks = rank_numbers(job, workers),
                  .late_rank = ranks[0],
                  .hosts = inquiry.hosts_of(ranks)};
  inquiry.locate(finding, claimed.site);
  inquiry.findings.push_back(std::move(finding));
}

}  // namespace taushim
