// Without a trace or instances, a site's quickest calls show what its transfer costs, since some rank always
// comes last and need not wait. Where even those are slower than any network, all its calls wait.
#include "tools/analysis/waits/wait_table.hpp"

#include <algorithm>
#include <cmath>

namespace taushim {
namespace {

// A call within these may well be all transfer, on some network.
constexpr double kLatency = 10e-6;
constexpr double kUsualBandwidth = 1e9;
// Beyond these it cannot be, on any.
constexpr double kSlowestLatency = 10 * kLatency;
constexpr double kSlowestBandwidth = 50e6;

bool may_wait(const SiteWaits& row) {
  const CallKind& kind = row.kind;
  return kind.mode == CallMode::blocks && kind.operation != CallOperation::file_data &&
         (!row.is_file_call() || row.totals->seconds.ranks > 1);
}

// The mean of as many of the quickest calls as there are ranks that come last.
double quickest_calls(const SiteWaits& row) {
  const double wanted = std::max(1.0, row.calls() / std::max(row.totals->seconds.ranks, 2));
  SiteTiming::Calls quickest;
  for (const auto& [count, seconds] : row.detail->timing.by_duration) {
    const double taken = std::min(count, wanted - quickest.count);
    if (taken > 0) quickest = {quickest.count + taken, quickest.seconds + seconds * taken / count};
  }
  return quickest.count > 0 ? quickest.seconds / quickest.count : 0;
}

// The best that the job's large messages have shown, or zero. Small ones may only have been copied to a
// buffer.
double best_bandwidth(const std::vector<SiteWaits>& sites) {
  constexpr double kLargeBytes = 256 << 10;
  double best = 0;
  for (const SiteWaits& row : sites) {
    const CallOperation operation = row.kind.operation;
    const bool moves_it_all = operation == CallOperation::send || operation == CallOperation::receive ||
                              operation == CallOperation::exchange;
    const SiteTiming& timing = row.detail->timing;
    const double bytes = timing.bytes / row.calls();
    if (may_wait(row) && moves_it_all && bytes >= std::max(kLargeBytes, timing.most_bytes / 2) &&
        timing.quickest_pace > 0)
      best = std::max(best, bytes / timing.quickest_pace);
  }
  return best;
}

double estimate_waiting(const SiteWaits& row, int ranks, double bandwidth) {
  const SiteTiming& timing = row.detail->timing;
  const double steps = row.kind.is_collective() ? 1 + std::log2(ranks) : 1;
  // Messages between nodes may be that much slower than the best, which may be inside one.
  const double slowest_bandwidth = std::max(kSlowestBandwidth, bandwidth / 16);
  double transfer = quickest_calls(row);
  const bool last_rank_is_here =
      row.totals->seconds.ranks == ranks && row.kind.shape() == CallShape::all_to_all;
  if (!last_rank_is_here && !row.is_file_call() &&
      transfer > steps * (kSlowestLatency + timing.most_bytes / slowest_bandwidth))
    transfer = steps * (kLatency + timing.bytes / row.calls() / std::max(kUsualBandwidth, bandwidth));

  const double longest_transfer =
      std::max(3 * transfer, steps * kLatency + timing.most_bytes / kUsualBandwidth);
  double waiting = 0;
  for (const auto& [count, seconds] : timing.by_duration) {
    if (seconds > count * longest_transfer) waiting += seconds - count * transfer;
  }
  // File calls of one site differ too much in size and speed, so only a rank's lag behind the quickest
  // counts.
  return row.is_file_call() ? std::min(waiting, row.totals->seconds.sum - row.calls() * timing.quickest_pace)
                            : waiting;
}

bool can_be_traced(const CallKind& kind) {
  using enum CallOperation;
  return kind.operation >= barrier || (kind.operation >= send && kind.operation <= request);
}

// Ranks with less to do must have waited for as long as they had less, however short each wait was.
void add_waiting_for_the_busiest(WaitTable& table, const JobSummary& job) {
  double missing = job.compute().most * job.ranks - job.compute().sum - table.in_finalize;
  std::vector<double> room;
  double all_room = 0;
  for (const SiteWaits& row : table.sites) {
    missing -= row.waiting;
    const double least =
        row.totals->seconds.ranks < job.ranks ? 0 : row.calls() * row.detail->timing.quickest_pace;
    all_room += room.emplace_back(
        may_wait(row) && row.source != WaitSource::trace ? std::max(0.0, row.transfer - least) : 0);
  }
  if (missing <= 0 || all_room <= 0) return;
  for (std::size_t i = 0; i < room.size(); ++i) {
    const double moved = room[i] * std::min(1.0, missing / all_room);
    table.sites[i].waiting += moved;
    table.sites[i].transfer -= moved;
  }
}

// The sampled instances of one site.
struct SampledCalls {
  double calls = 0;
  double transfer = 0;
  WaitsByRoot by_last_rank;
};

// The member that came last did not wait, so its call is the instance's transfer.
std::map<std::uint32_t, SampledCalls> sampled_calls_of(const JobSummary& job) {
  std::map<std::uint32_t, SampledCalls> by_site;
  // Without all the members, the last one may be missing.
  if (job.ranks != job.world_size) return by_site;
  for (const Instance& instance : job.instances.entries) {
    SampledCalls& sampled = by_site[instance.site];
    const double transfer = static_cast<double>(instance.shortest) * instance.members;
    sampled.calls += instance.members;
    sampled.transfer += transfer;
    sampled.by_last_rank[instance.last_rank] += std::max(0.0, instance.sum - transfer);
  }
  return by_site;
}

void use_instances(SiteWaits& row, const SampledCalls& sampled) {
  // The calls of a site differ in size, so the mean of fewer would be unsure.
  constexpr double kLeastInstances = 8;
  if (!row.kind.synchronizes() ||
      sampled.calls < std::min(row.calls(), kLeastInstances * row.totals->seconds.ranks))
    return;
  row.waiting = row.totals->seconds.sum - sampled.transfer * row.calls() / sampled.calls;
  row.source = WaitSource::instances;
  row.by_root = sampled.by_last_rank;
}

void use_trace(SiteWaits& row, const TracedWaits& traced) {
  if (!can_be_traced(row.kind)) return;
  row.source = WaitSource::trace;
  row.by_root = traced.contains(*row.site) ? traced.at(*row.site) : WaitsByRoot();
  row.waiting = 0;
  for (const auto& [root, seconds] : row.by_root) row.waiting += seconds;
}

void split_site(SiteWaits& row, int peers, double bandwidth, const SampledCalls& sampled,
                const TracedWaits* traced) {
  const double seconds = row.totals->seconds.sum;
  if (row.totals->failed_polls != 0) {
    row.waiting = seconds * static_cast<double>(row.totals->failed_polls) / row.calls();
  } else if (peers > 1 && may_wait(row)) {
    row.waiting = estimate_waiting(row, peers, bandwidth);
    // In calls as short as the latency, what looks like waiting is the other rank's transfer.
    if (seconds / row.calls() >= 5 * kLatency) {
      use_instances(row, sampled);
      if (traced != nullptr) use_trace(row, *traced);
    }
  }
  row.waiting = std::clamp(row.waiting, 0.0, seconds);
  row.transfer = seconds - row.waiting;
}

double waiting_in_finalize(const JobSummary& job) {
  if (job.finalized_ranks() != job.ranks) return 0;
  return std::max(0.0, job.measured().most * job.ranks - job.measured().sum);
}

}  // namespace

std::optional<int> SiteWaits::main_root() const {
  double all = 0;
  for (const auto& [root, seconds] : by_root) all += seconds;
  const auto main = std::ranges::find_if(by_root, [&](const auto& entry) { return entry.second > all / 2; });
  return main == by_root.end() || main->first < 0 ? std::nullopt : std::optional(main->first);
}

bool meets_other_jobs(const JobSummary& job) {
  constexpr std::array kCalls = {"MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Comm_connect",
                                 "MPI_Comm_accept", "MPI_Comm_join"};
  const auto is_called = [&](const char* name) { return job.calls.contains(name); };
  // Many libraries ask for a parent that does not exist, but only a spawned job then has one to leave or
  // merge with.
  return std::ranges::any_of(kCalls, is_called) ||
         (is_called("MPI_Comm_get_parent") &&
          (is_called("MPI_Comm_disconnect") || is_called("MPI_Intercomm_merge")));
}

WaitTable wait_table_of(const JobSummary& job, const TracedWaits* traced, const WaitingShares* dated) {
  WaitTable table;
  double at_sites = 0;
  for (const auto& [site, totals] : job.sites) {
    if (job.details.at(site).listens(totals)) continue;
    table.sites.push_back(
        {&site, &totals, &job.details.at(site), kind_of_call(site.function), key_of_site(site)});
    at_sites += totals.seconds.sum;
  }
  const double bandwidth = best_bandwidth(table.sites);
  std::map<std::uint32_t, SampledCalls> sampled = sampled_calls_of(job);
  // Neither instances nor a trace hold the ranks of another job.
  const bool has_other_peers = meets_other_jobs(job);
  if (has_other_peers) sampled.clear();
  for (SiteWaits& row : table.sites)
    split_site(row, job.ranks + (has_other_peers ? 1 : 0), bandwidth, sampled[row.key],
               has_other_peers && job.ranks == 1 ? nullptr : traced);
  table.in_finalize = waiting_in_finalize(job);
  add_waiting_for_the_busiest(table, job);
  for (SiteWaits& row : table.sites) {
    if (dated == nullptr || !dated->contains(*row.site)) continue;
    row.waiting = dated->at(*row.site) * row.totals->seconds.sum;
    row.transfer = row.totals->seconds.sum - row.waiting;
  }

  Budget& budget = table.budget;
  budget = {.compute = job.spread_of(metrics::kComputeSeconds).sum,
            .file_io = job.spread_of(metrics::kIoSeconds).sum,
            .waiting = table.in_finalize,
            .transfer = job.mpi().sum,
            .cpu_wait = job.spread_of(metrics::kCpuWaitSeconds).sum,
            .blocked = job.spread_of(metrics::kBlockedSeconds).sum,
            .device_wait = job.spread_of(metrics::kDeviceWaitSeconds).sum};
  // Threads that are in MPI at once share the rank's time there.
  const double scale = at_sites > job.mpi().sum ? job.mpi().sum / at_sites : 1;
  for (SiteWaits& row : table.sites) {
    row.waiting *= scale;
    row.transfer *= scale;
    budget.waiting += row.waiting;
    budget.file_io += row.is_file_call() ? row.transfer : 0;
    budget.transfer = std::max(0.0, budget.transfer - row.waiting - (row.is_file_call() ? row.transfer : 0));
  }
  return table;
}

}  // namespace taushim
