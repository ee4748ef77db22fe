// Tells waiting from transfer without a trace. A site's quickest calls show what its transfer costs, since
// some rank always comes last and need not wait. Where even those are slower than any network, all its calls
// wait.
#include "tools/analysis/survey/budget.hpp"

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

double calls_of(const SiteShare& share) {
  return static_cast<double>(std::max<std::uint64_t>(share.totals->calls, 1));
}

bool may_wait(const SiteShare& share) {
  const CallKind& kind = share.kind;
  return kind.mode == CallMode::blocks && kind.operation != CallOperation::file_data &&
         (!share.is_file_call() || share.totals->seconds.ranks > 1);
}

// The mean of as many of the quickest calls as there are ranks that come last.
double quickest_calls(const SiteShare& share) {
  const double wanted = std::max(1.0, calls_of(share) / std::max(share.totals->seconds.ranks, 2));
  SiteTiming::Calls quickest;
  for (const auto& [count, seconds] : share.detail->timing.by_duration) {
    const double taken = std::min(count, wanted - quickest.count);
    if (taken > 0) quickest = {quickest.count + taken, quickest.seconds + seconds * taken / count};
  }
  return quickest.count > 0 ? quickest.seconds / quickest.count : 0;
}

// The best that the job's large messages have shown, or zero. Small ones may only have been copied to a
// buffer.
double best_bandwidth(const std::vector<SiteShare>& sites) {
  constexpr double kLargeBytes = 256 << 10;
  double best = 0;
  for (const SiteShare& share : sites) {
    const CallOperation operation = share.kind.operation;
    const bool moves_it_all = operation == CallOperation::send || operation == CallOperation::receive ||
                              operation == CallOperation::exchange;
    const SiteTiming& timing = share.detail->timing;
    const double bytes = timing.bytes / calls_of(share);
    if (may_wait(share) && moves_it_all && bytes >= std::max(kLargeBytes, timing.most_bytes / 2) &&
        timing.quickest_pace > 0)
      best = std::max(best, bytes / timing.quickest_pace);
  }
  return best;
}

double estimate_waiting(const SiteShare& share, int ranks, double bandwidth) {
  const SiteTiming& timing = share.detail->timing;
  const double steps = share.kind.is_collective() ? 1 + std::log2(ranks) : 1;
  // Messages between nodes may be that much slower than the best, which may be inside one.
  const double slowest_bandwidth = std::max(kSlowestBandwidth, bandwidth / 16);
  double transfer = quickest_calls(share);
  const bool last_rank_is_here =
      share.totals->seconds.ranks == ranks && share.kind.shape() == CallShape::all_to_all;
  if (!last_rank_is_here && !share.is_file_call() &&
      transfer > steps * (kSlowestLatency + timing.most_bytes / slowest_bandwidth))
    transfer = steps * (kLatency + timing.bytes / calls_of(share) / std::max(kUsualBandwidth, bandwidth));

  const double longest_transfer =
      std::max(3 * transfer, steps * kLatency + timing.most_bytes / kUsualBandwidth);
  double waiting = 0;
  for (const auto& [count, seconds] : timing.by_duration) {
    if (seconds > count * longest_transfer) waiting += seconds - count * transfer;
  }
  // File calls of one site differ too much in size and speed, so only a rank's lag behind the quickest
  // counts.
  return share.is_file_call()
             ? std::min(waiting, share.totals->seconds.sum - calls_of(share) * timing.quickest_pace)
             : waiting;
}

bool can_be_traced(const CallKind& kind) {
  using enum CallOperation;
  return kind.operation >= barrier || (kind.operation >= send && kind.operation <= request);
}

// Ranks with less to do must have waited for as long as they had less, however short each wait was.
void add_waiting_for_the_busiest(TimeAccount& account, const JobSummary& job) {
  double missing = job.compute().most * job.ranks - job.compute().sum - account.in_finalize;
  std::vector<double> room;
  double all_room = 0;
  for (const SiteShare& share : account.sites) {
    missing -= share.waiting;
    const double least =
        share.totals->seconds.ranks < job.ranks ? 0 : calls_of(share) * share.detail->timing.quickest_pace;
    all_room +=
        room.emplace_back(may_wait(share) && !share.is_traced ? std::max(0.0, share.transfer - least) : 0);
  }
  if (missing <= 0 || all_room <= 0) return;
  for (std::size_t i = 0; i < room.size(); ++i) {
    const double moved = room[i] * std::min(1.0, missing / all_room);
    account.sites[i].waiting += moved;
    account.sites[i].transfer -= moved;
  }
}

void split_site(SiteShare& share, int ranks, double bandwidth, const TracedWaiting* traced) {
  const double seconds = share.totals->seconds.sum;
  if (share.totals->failed_polls != 0) {
    share.waiting = seconds * static_cast<double>(share.totals->failed_polls) / calls_of(share);
  } else if (ranks > 1 && may_wait(share)) {
    share.waiting = estimate_waiting(share, ranks, bandwidth);
    // In calls as short as the latency, what a trace calls waiting is the other rank's transfer.
    const bool is_latency = seconds / calls_of(share) < 5 * kLatency;
    share.is_traced = traced != nullptr && can_be_traced(share.kind) && !is_latency;
    if (share.is_traced) share.waiting = traced->contains(*share.site) ? traced->at(*share.site) : 0;
  }
  share.waiting = std::clamp(share.waiting, 0.0, seconds);
  share.transfer = seconds - share.waiting;
}

}  // namespace

double waiting_in_finalize(const JobSummary& job) {
  if (job.finalized_ranks() != job.ranks) return 0;
  return std::max(0.0, job.measured().most * job.ranks - job.measured().sum);
}

TimeAccount account_for_time(const JobSummary& job, const TracedWaiting* traced) {
  TimeAccount account;
  double at_sites = 0;
  for (const auto& [site, totals] : job.sites) {
    if (job.details.at(site).listens(totals)) continue;
    account.sites.push_back({&site, &totals, &job.details.at(site), kind_of_call(site.function)});
    at_sites += totals.seconds.sum;
  }
  const double bandwidth = best_bandwidth(account.sites);
  for (SiteShare& share : account.sites) split_site(share, job.ranks, bandwidth, traced);
  account.in_finalize = waiting_in_finalize(job);
  add_waiting_for_the_busiest(account, job);

  Budget& budget = account.budget;
  budget = {.compute = job.spread_of(metrics::kComputeSeconds).sum,
            .file_io = job.spread_of(metrics::kIoSeconds).sum,
            .waiting = account.in_finalize,
            .transfer = job.mpi().sum,
            .cpu_wait = job.spread_of(metrics::kCpuWaitSeconds).sum,
            .blocked = job.spread_of(metrics::kBlockedSeconds).sum};
  // Threads that are in MPI at once share the rank's time there.
  const double scale = at_sites > job.mpi().sum ? job.mpi().sum / at_sites : 1;
  for (SiteShare& share : account.sites) {
    share.waiting *= scale;
    share.transfer *= scale;
    budget.waiting += share.waiting;
    budget.file_io += share.is_file_call() ? share.transfer : 0;
    budget.transfer =
        std::max(0.0, budget.transfer - share.waiting - (share.is_file_call() ? share.transfer : 0));
  }
  return account;
}

}  // namespace taushim
