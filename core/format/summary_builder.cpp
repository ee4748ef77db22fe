#include "core/format/summary_builder.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/files.hpp"

namespace taushim {
namespace {

// The report's own check of its arithmetic: a share of the run must never pass 100%.
JobSummary check_shares(const RankData& rank) {
  // Clock readings at the two ends of a call and of the run are not taken at quite the same instants.
  constexpr double kSlack = 1.001;
  std::vector<double> by_thread(rank.threads.size());
  for (const auto& [id, site] : rank.sites) {
    if (site.is_mpi && rank.is_in_run(site)) by_thread[site.thread] += rank.time.seconds(site.exclusive);
  }
  const double run = rank.time.seconds(rank.measured);
  const double in_calls = std::accumulate(by_thread.begin(), by_thread.end(), 0.0);
  const bool is_inconsistent =
      std::ranges::any_of(by_thread, [&](double seconds) { return seconds > run * kSlack; });
  return {.share_base = std::max(run, in_calls),
          .overlapping_ranks = !is_inconsistent && in_calls > run * kSlack ? 1 : 0,
          .inconsistent_ranks = is_inconsistent ? 1 : 0};
}

}  // namespace

std::span<const SummaryBuilder::RankSite> SummaryBuilder::add(const RankData& rank,
                                                              const SymbolTable& symbols) {
  const bool truncated =
      std::any_of(rank.threads.begin(), rank.threads.end(), [](auto& t) { return t.journal.truncated; });
  decltype(JobSummary::metrics) metrics;
  for (const auto& [name, metric] : metrics_of(rank))
    metrics[name] = {metric.unit, metric.combine, Spread::of(rank.rank, metric.value)};
  const auto executable = rank.metadata.find("Executable");
  job_.merge(
      {.program = executable == rank.metadata.end() ? "" : Path(executable->second).filename().native(),
       .world_size = rank.world_size,
       .ranks = 1,
       .outgrown_files = rank.outgrew_file ? 1 : 0,
       .truncated_traces = truncated ? 1 : 0,
       .metrics = std::move(metrics),
       .notes = rank.notes,
       .timers = timers_of(rank),
       .events = events_of(rank)});
  job_.merge(check_shares(rank));
  add_calls(rank, symbols);
  return rank_sites_;
}

SummaryBuilder::SiteTally& SummaryBuilder::tally_of(std::uint32_t site) {
  while (sites_.size() <= site) {
    const std::string& function = index_.site(static_cast<std::uint32_t>(sites_.size())).function;
    sites_.push_back({{}, function_ids_.id_of(function)});
    functions_.resize(function_ids_.size());
  }
  return sites_[site];
}

void SummaryBuilder::add_calls(const RankData& rank, const SymbolTable& symbols) {
  rank_sites_.clear();
  for (const auto& [unused, site] : rank.sites) {
    if (!site.is_used_mpi()) continue;
    const std::uint32_t id = index_.site_id(site, symbols);
    SiteTally& tally = tally_of(id);
    if (!rank.is_in_run(site)) continue;
    if (tally.rank.seconds.ranks == 0) rank_sites_.push_back({id, {}});
    tally.rank.add(rank, site);
    functions_[tally.function].rank.add(rank, site);
  }
  for (auto& [id, totals] : rank_sites_) {
    totals = std::exchange(sites_[id].rank, {});
    sites_[id].job.merge(totals);
  }
  // Calls that are left out have bytes alone.
  std::erase_if(rank_sites_, [](const auto& site) { return site.totals.calls == 0; });
  for (Tally& function : functions_) function.job.merge(std::exchange(function.rank, {}));
}

JobSummary SummaryBuilder::summary() const {
  JobSummary summary = job_;
  for (std::uint32_t id = 0; id < sites_.size(); ++id) {
    if (sites_[id].job.calls == 0) continue;
    summary.sites[index_.site(id)] = sites_[id].job;
    summary.calls[index_.site(id).function] = functions_[sites_[id].function].job;
  }
  return summary;
}

}  // namespace taushim
