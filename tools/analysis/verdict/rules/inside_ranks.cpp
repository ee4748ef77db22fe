// Faults in how a rank uses its threads and its memory.
#include <algorithm>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {

void rules::idle_threads(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const ByRank unclaimed = inquiry.loads.totals();
  ByRank own(job.facts.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    const RankFacts& rank = job.facts[i];
    if (rank.threads == 1 || std::isnan(rank.thread_work) || inquiry.crowded_ranks.contains(rank.rank))
      continue;
    // Waiting for a CPU is no idling, whether or not it has become a finding.
    const double busy =
        (rank.thread_work - rank.io + rank.thread_cpu_wait) / static_cast<double>(rank.threads) + rank.io;
    own[i] = std::clamp(rank.outside_mpi() - busy, 0.0, unclaimed[i]);
  }
  if (!inquiry.matters(sum_of(own), thresholds::kIdleThreadShare)) {
    inquiry.idle_thread_seconds = sum_of(own);
    return;
  }

  const RankFacts& worst = job.facts[index_of_most(own)];
  causes::IdleThreads cause{worst.rank, worst.threads, worst.thread_efficiency()};
  Finding finding{.remedy = Remedy::launch,
                  .seconds = sum_of(own),
                  .gain_limit = inquiry.loads.gain(inquiry.loads.without(own), inquiry.waiting()),
                  .is_estimate = true,
                  .ranks = inquiry.worst_ranks(own)};
  // The function in which the main threads' time differs most from the others'.
  double most = 0;
  for (const auto& [name, totals] : job.functions) {
    const double others = (totals.seconds - totals.main_seconds) / std::max(worst.threads - 1, 1);
    if (std::abs(totals.main_seconds - others) <= most) continue;
    most = std::abs(totals.main_seconds - others);
    cause.is_serial = others < thresholds::kSerialShare * totals.main_seconds;
    finding.site.place = totals.hottest;
  }
  if (most > 0) finding.path = {{finding.site.place}};
  finding.cause = cause;
  finding.hosts = inquiry.hosts_of(finding.ranks);
  inquiry.findings.push_back(std::move(finding));
}

void rules::growing_memory(Inquiry& inquiry) {
  struct Host {
    double bytes = 0;
    double rate = 0;
    double limit = 0;
  };
  std::map<std::uint32_t, Host> hosts;
  Finding finding{.confidence = Confidence::measured, .remedy = Remedy::code};
  causes::GrowingMemory cause;
  for (const RankFacts& rank : inquiry.job.facts) {
    Host& host = hosts[rank.host];
    host = {host.bytes + rank.memory, host.rate + rank.growth.bytes_per_second, rank.memory_limit};
    const double rise = rank.growth.bytes_per_second * (rank.seconds - rank.growth.began);
    if (rise < thresholds::kGrowthBytes || rise < thresholds::kGrowthShare * rank.growth.first_bytes)
      continue;
    finding.ranks.push_back(rank.rank);
    if (rank.growth.bytes_per_second > cause.growth.bytes_per_second)
      cause = {rank.rank, rank.growth, rank.memory};
  }
  if (finding.ranks.empty()) return;
  const auto take_if_nearer = [&](double limit, double bytes_left, double rate) {
    if (rate > 0 && limit > 0 && (cause.limit == 0 || bytes_left / rate < cause.seconds_left))
      std::tie(cause.limit, cause.seconds_left) = std::pair(limit, bytes_left / rate);
  };
  for (const auto& [key, host] : hosts)
    take_if_nearer(host.limit, std::max(0.0, host.limit - host.bytes), host.rate);
  for (const RankFacts& rank : inquiry.job.facts)
    take_if_nearer(rank.address_space_limit, rank.address_space_left, rank.growth.bytes_per_second);
  if (cause.growth.began > thresholds::kShortestPhase * inquiry.job.measured().most)
    finding.dates.began = cause.growth.began;
  finding.hosts = inquiry.hosts_of(finding.ranks);
  finding.cause = cause;
  inquiry.findings.push_back(std::move(finding));
}

}  // namespace taushim
