// Faults in what a rank does outside MPI: its files, its threads and its memory.
#include <algorithm>

#include "tools/analysis/findings/search.hpp"

namespace taushim {

void causes::FileIo::find(FindingSearch& search) {
  const JobSummary& job = search.job;
  const FindingSearch::ByRank own = search.for_each_rank([](const RankFacts& rank) { return rank.io; });
  // If ranks write in turn, all wait for about as long as the others write.
  const double of_others = sum_of(own) - own[index_of_most(own)];
  const bool takes_turns = std::abs(search.waiting_of_all() - of_others) < of_others / 3;
  std::optional<Finding> finding = search.take_outside_mpi(own, takes_turns ? of_others : 0);
  if (!finding) return;

  const auto& [rank, detail] = *job.worst_by(RankDetail::io);
  finding->cause = FileIo{sum_of(own),
                          rank,
                          detail.files,
                          detail.file_count,
                          job.spread_of(metrics::kIoBytesRead).sum,
                          job.spread_of(metrics::kIoBytesWritten).sum,
                          job.spread_of(metrics::kFileOpens).sum,
                          job.spread_of(metrics::kFilesOpened).sum,
                          job.spread_of(metrics::kNameCalls).sum};
  search.locate(*finding, "", job.file_paths);
  finding->began = search.onset_of(&TimeSeries::Bin::io);
  search.findings.push_back(std::move(*finding));
}

void causes::IdleThreads::find(FindingSearch& search) {
  // No threaded program keeps every thread busy, so this needs a larger share than other faults do.
  constexpr double kLeastShare = 0.12;
  const JobSummary& job = search.job;
  FindingSearch::ByRank own(job.facts.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    const RankFacts& rank = job.facts[i];
    if (rank.threads == 1 || std::isnan(rank.thread_work) || search.crowded_ranks.contains(rank.rank))
      continue;
    // Waiting for a CPU is no idling, whether or not it has become a finding.
    const double busy =
        (rank.thread_work - rank.io + rank.thread_cpu_wait) / static_cast<double>(rank.threads) + rank.io;
    own[i] = std::clamp(rank.outside_mpi() - busy, 0.0, std::max(0.0, search.outside[i]));
  }
  if (!search.matters(sum_of(own)) || sum_of(own) < kLeastShare * search.account.budget.total()) return;

  const auto& [rank, detail] = *job.worst_by(RankDetail::idle_threads);
  const RankFacts& facts = search.facts_of(rank);
  IdleThreads cause{rank, facts.threads, facts.thread_efficiency()};
  Finding finding{.seconds = sum_of(own),
                  .gain_seconds = search.gain_without(own),
                  .is_estimate = true,
                  .ranks = search.worst_ranks(own)};
  // The function in which the main thread's time differs most from the others'.
  for (const auto& [name, totals] : detail.functions) {
    const double others = (totals.seconds - totals.main_seconds) / std::max(facts.threads - 1, 1);
    if (std::abs(totals.main_seconds - others) <= cause.seconds_there) continue;
    cause.seconds_there = std::abs(totals.main_seconds - others);
    cause.is_serial = others < totals.main_seconds / 20;
    finding.site.place = totals.hottest;
  }
  if (cause.seconds_there > 0) finding.path = {{finding.site.place}};
  finding.cause = cause;
  finding.hosts = search.hosts_of(finding.ranks);
  search.findings.push_back(std::move(finding));
}

void causes::GrowingMemory::find(FindingSearch& search) {
  constexpr double kLeastBytes = 100e6, kLeastShare = 0.25;
  struct Host {
    double bytes = 0;
    double rate = 0;
    double limit = 0;
  };
  std::map<std::uint32_t, Host> hosts;
  Finding finding;
  GrowingMemory cause;
  for (const RankFacts& rank : search.job.facts) {
    Host& host = hosts[rank.host];
    host = {host.bytes + rank.memory, host.rate + rank.growth.bytes_per_second, rank.memory_limit};
    const double rise = rank.growth.bytes_per_second * (rank.seconds - rank.growth.began);
    if (rise < kLeastBytes || rise < kLeastShare * rank.growth.first_bytes) continue;
    finding.ranks.push_back(rank.rank);
    if (rank.growth.bytes_per_second > cause.growth.bytes_per_second)
      cause = {rank.rank, rank.growth, rank.memory};
  }
  if (finding.ranks.empty()) return;
  for (const auto& [key, host] : hosts) {
    if (host.rate <= 0 || host.limit <= 0) continue;
    const double left = std::max(0.0, host.limit - host.bytes) / host.rate;
    if (cause.limit == 0 || left < cause.seconds_left)
      std::tie(cause.limit, cause.seconds_left) = std::pair(host.limit, left);
  }
  if (cause.growth.began > search.job.measured().most / 10) finding.began = cause.growth.began;
  finding.hosts = search.hosts_of(finding.ranks);
  finding.cause = cause;
  search.findings.push_back(std::move(finding));
}

}  // namespace taushim
