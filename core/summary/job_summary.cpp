#include "core/summary/job_summary.hpp"

#include <algorithm>

#include "core/base/files.hpp"

namespace taushim {
namespace {

// Within one rank, sites add up to one value; `merge` is for different ranks.
void add_site(CallTotals& totals, const RankData& rank, const SiteData& site) {
  totals.calls += site.calls;
  totals.bytes_sent += site.bytes_sent();
  totals.bytes_received += site.bytes_received();
  totals.seconds = Spread::of(rank.rank, totals.seconds.sum + rank.time.seconds(site.exclusive));
}

double share(double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 1; }

}  // namespace

void Spread::merge(const Spread& other) {
  if (other.ranks == 0) return;
  least = ranks == 0 ? other.least : std::min(least, other.least);
  if (ranks == 0 || other.most > most || (other.most == most && other.rank_with_most < rank_with_most)) {
    most = other.most;
    rank_with_most = other.rank_with_most;
  }
  ranks += other.ranks;
  sum += other.sum;
}

void CallTotals::merge(const CallTotals& other) {
  calls += other.calls;
  bytes_sent += other.bytes_sent;
  bytes_received += other.bytes_received;
  seconds.merge(other.seconds);
}

JobSummary JobSummary::of(const RankData& rank, const SymbolTable& symbols) {
  const auto seconds = [&](Ticks ticks) { return Spread::of(rank.rank, rank.time.seconds(ticks)); };
  const bool truncated =
      std::any_of(rank.threads.begin(), rank.threads.end(), [](auto& t) { return t.journal.truncated; });
  const Ticks in_mpi = rank.time_in_mpi();
  JobSummary summary{.world_size = rank.world_size,
                     .ranks = 1,
                     .finalized_ranks = rank.finalized ? 1 : 0,
                     .dropped = rank.dropped,
                     .outgrown_files = rank.outgrew_file ? 1 : 0,
                     .truncated_traces = truncated ? 1 : 0,
                     .measured = seconds(rank.measured),
                     .mpi = seconds(in_mpi),
                     .compute = seconds(rank.measured - in_mpi)};
  if (const auto path = rank.metadata.find("Executable"); path != rank.metadata.end()) {
    summary.program = Path(path->second).filename();
  }
  for (const auto& [id, site] : rank.sites) {
    if (starts_or_ends_mpi(site.timer)) continue;
    add_site(summary.calls[site.timer], rank, site);
    add_site(summary.sites[{site.timer, place_of(site, symbols)}], rank, site);
  }
  std::erase_if(summary.calls, [](auto& entry) { return entry.second.calls == 0; });
  std::erase_if(summary.sites, [](auto& entry) { return entry.second.calls == 0; });
  return summary;
}

void JobSummary::merge(const JobSummary& other) {
  if (program.empty()) program = other.program;
  world_size = std::max(world_size, other.world_size);
  ranks += other.ranks;
  finalized_ranks += other.finalized_ranks;
  dropped += other.dropped;
  outgrown_files += other.outgrown_files;
  truncated_traces += other.truncated_traces;
  measured.merge(other.measured);
  mpi.merge(other.mpi);
  compute.merge(other.compute);
  for (const auto& [name, totals] : other.calls) calls[name].merge(totals);
  for (const auto& [site, totals] : other.sites) sites[site].merge(totals);
}

Efficiency JobSummary::efficiency() const {
  const double mean = compute.mean_of(ranks);
  return {share(mean, measured.most), share(mean, compute.most), share(compute.most, measured.most)};
}

}  // namespace taushim
