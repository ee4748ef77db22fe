// Faults in which ranks are ready to run and have no CPU.
#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "tools/analysis/survey/cpu_set.hpp"
#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

// More compute threads than CPUs, on one host.
struct Crowd {
  std::uint32_t host = 0;
  std::uint32_t cpu_list = 0;
  std::size_t cpus = 0;
  std::size_t threads = 0;
  /// Indices into the job's facts.
  std::vector<std::size_t> members;
  std::optional<std::size_t> fitting_threads;

  [[nodiscard]] double share_lost() const {
    return 1 - static_cast<double>(cpus) / static_cast<double>(threads);
  }
};

std::vector<Crowd> crowds_of(const JobSummary& job) {
  std::map<std::uint32_t, CpuSet> sets;
  std::map<std::uint32_t, std::map<std::uint32_t, std::vector<std::size_t>>> by_host_and_list;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    const RankFacts& rank = job.facts[i];
    if (!sets.contains(rank.cpus)) sets[rank.cpus] = cpus_listed(job.texts.at(rank.cpus));
    if (sets[rank.cpus].any() && !job.texts.at(rank.host).empty())
      by_host_and_list[rank.host][rank.cpus].push_back(i);
  }

  std::vector<Crowd> crowds;
  for (const auto& [host, by_list] : by_host_and_list) {
    std::size_t ranks = 0, threads = 0, host_cpus = 0;
    for (const auto& [list, members] : by_list) {
      for (const std::size_t i : members)
        std::tie(ranks, threads, host_cpus) =
            std::tuple(ranks + 1, threads + job.facts[i].threads, job.facts[i].host_cpus);
    }
    for (const auto& [outer, unused] : by_list) {
      const CpuSet outside = ~sets[outer];
      Crowd crowd{host, outer, sets[outer].count()};
      for (const auto& [inner, confined] : by_list) {
        if ((sets[inner] & outside).none())
          crowd.members.insert(crowd.members.end(), confined.begin(), confined.end());
      }
      std::ranges::sort(crowd.members);
      for (const std::size_t i : crowd.members) crowd.threads += job.facts[i].threads;
      if (threads > host_cpus && crowd.members.size() <= crowd.cpus)
        crowd.fitting_threads = crowd.cpus / crowd.members.size();
      if (crowd.threads > crowd.cpus) crowds.push_back(std::move(crowd));
    }
  }
  return crowds;
}

// The main thread may sleep at a barrier while the others wait for a CPU, so their mean counts too.
double wait_for_cpu(const RankFacts& rank, double cpus) {
  const double in_mpi = std::isnan(rank.all_cpu_wait) ? 0 : std::max(0.0F, rank.all_cpu_wait - rank.cpu_wait);
  const double of_threads = rank.threads > 1 ? (rank.thread_cpu_wait - in_mpi) / rank.threads : 0;
  // Threads that only spin for work hold nobody up. So no more is lost than the time beyond the work itself.
  const double beyond_work =
      rank.outside_mpi() - std::fmax(rank.thread_work, 0.0F) / std::min<double>(rank.threads, cpus);
  return std::max<double>(rank.cpu_wait, std::min({of_threads, beyond_work, rank.work() + rank.cpu_wait}));
}

// A rank that lacks a CPU outside MPI lacks it inside too. The others then wait for it at moments of its own.
double seconds_of_turns(const JobSummary& job, const ByRank& own) {
  double seconds = sum_of(own) - own[index_of_most(own)];
  for (std::size_t i = 0; i < own.size(); ++i)
    seconds += own[i] > 0 ? job.facts[i].mpi * own[i] / job.facts[i].outside_mpi() : 0;
  return seconds;
}

// Ranks that share a CPU and exchange many messages wait a time slice for each, and inside MPI. No order of
// their work makes a run longer than all that work end to end, so the rest of the run is lost in this way.
double seconds_between_slices(const Inquiry& inquiry, const Crowd& crowd) {
  const JobSummary& job = inquiry.job;
  const bool lacks_cpus = std::ranges::all_of(crowd.members, [&](std::size_t i) {
    return job.facts[i].all_cpu_wait > crowd.share_lost() / 2 * job.facts[i].seconds;
  });
  return lacks_cpus ? std::max(0.0, job.measured().most - job.compute().sum) : 0;
}

// Intervals tell only of the waiting for a CPU outside MPI, which may be the lesser part.
Dates dates_of_starving(const JobSummary& job, const Finding& finding, const ByRank& own) {
  return dates_of(job, sum_of(own) * job.ranks > finding.seconds / 2 ? &TimeSeries::Bin::cpu_wait
                                                                     : &TimeSeries::Bin::mpi);
}

// With fewer threads the work stays, and only the spinning and the switching go.
double gain_of_fewer_threads(const Inquiry& inquiry, const std::vector<Crowd>& crowds, ByRank saved) {
  for (const Crowd& crowd : crowds) {
    for (const std::size_t i : crowd.members) {
      const RankFacts& rank = inquiry.job.facts[i];
      if (crowd.fitting_threads && !std::isnan(rank.thread_work))
        saved[i] = std::max(
            0.0, rank.outside_mpi() - rank.thread_work / static_cast<double>(*crowd.fitting_threads));
    }
  }
  return inquiry.loads.gain(inquiry.loads.without(saved), inquiry.waiting()) +
         inquiry.loads.waiting_beyond_stretches(inquiry.waiting());
}

// How much of the time of a rank's CPUs went to the ranks that are confined to them.
double share_used_by_job(const JobSummary& job, const RankFacts& rank, const CpuSet& cpus) {
  double seconds = 0;
  for (const RankFacts& other : job.facts) {
    if (other.host == rank.host && (cpus_listed(job.texts.at(other.cpus)) & ~cpus).none())
      seconds += other.whole_cpu + other.observer_cpu;
  }
  return cpus.any() ? seconds / static_cast<double>(cpus.count()) / rank.whole_seconds : 0;
}

}  // namespace

bool rules::is_lost_to_launcher(const JobSummary& job, const ByRank& cpu_wait) {
  return job.spread_of(metrics::kLauncherCpuSeconds).most > cpu_wait[index_of_most(cpu_wait)] / 2;
}

void rules::shared_cores(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  std::vector<Crowd> crowds = crowds_of(job);
  // A rank that has nothing to do needs no core of its own.
  std::erase_if(crowds, [&](const Crowd& crowd) {
    std::size_t threads = 0;
    for (const std::size_t i : crowd.members)
      threads += inquiry.loads.is_left_out(i) ? 0 : job.facts[i].threads;
    return threads <= crowd.cpus;
  });
  if (crowds.empty()) return;
  const bool is_measured = job.spread_of(metrics::kCpuWaitSeconds).ranks != 0;
  ByRank own(job.facts.size());
  std::set<std::uint32_t> hosts;
  for (const Crowd& crowd : crowds) {
    hosts.insert(crowd.host);
    for (const std::size_t i : crowd.members) {
      const RankFacts& rank = job.facts[i];
      const double implied = std::fmin(crowd.share_lost() * rank.outside_mpi(), rank.all_cpu_wait);
      own[i] = std::max(
          own[i], is_measured
                      ? wait_for_cpu(rank, static_cast<double>(crowd.fitting_threads.value_or(rank.threads)))
                      : implied);
    }
  }
  const Crowd& worst = *std::ranges::max_element(crowds, {}, &Crowd::share_lost);
  const double with_fewer_threads = gain_of_fewer_threads(inquiry, crowds, own);
  const double between_slices = seconds_between_slices(inquiry, worst);
  // Otherwise the CPU that ranks lack inside MPI is one that they would only spin on.
  const double turns = inquiry.matters(between_slices * job.ranks)
                           ? std::max(seconds_of_turns(job, own), between_slices)
                           : sum_of(own) - own[index_of_most(own)];
  Finding* const finding = inquiry.claim_delay({WorkKind::cpu_wait}, own, thresholds::kLeastShare, turns);
  if (finding == nullptr) return;
  // Such waits are so regular that they pass for transfer.
  if (between_slices > finding->gain_limit) {
    finding->gain_limit = between_slices;
    for (SiteWaits& row : inquiry.waits.sites)
      finding->seconds += row.is_file_call() ? 0 : std::exchange(row.transfer, 0);
  }
  inquiry.crowded_ranks.insert(finding->ranks.begin(), finding->ranks.end());
  finding->cause = causes::SharedCores{job.texts.at(worst.host),
                                       job.texts.at(worst.cpu_list),
                                       worst.cpus,
                                       rank_numbers(job, worst.members),
                                       worst.threads,
                                       hosts.size(),
                                       worst.fitting_threads,
                                       sum_of(own)};
  finding->gain = worst.fitting_threads ? std::max(with_fewer_threads, between_slices) : finding->gain_limit;
  finding->remedy = Remedy::launch;
  finding->is_estimate |= !is_measured;
  if (!is_measured) finding->confidence = Confidence::likely;
  finding->dates = dates_of_starving(job, *finding, own);
}

void rules::cpu_contention(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  ByRank own = inquiry.for_each_rank([](const RankFacts& rank) { return wait_for_cpu(rank, rank.threads); });
  for (const Crowd& crowd : crowds_of(job)) {
    for (const std::size_t i : crowd.members) own[i] = 0;
  }
  const ByRank unclaimed = inquiry.seconds_of({WorkKind::cpu_wait});
  for (std::size_t i = 0; i < own.size(); ++i) {
    // What taushim's own thread took is no stranger's doing.
    const double ours = job.facts[i].observer_cpu;
    own[i] = unclaimed[i] - ours < thresholds::kUsualCpuWait * job.facts[i].outside_mpi()
                 ? 0
                 : std::max(0.0, own[i] - ours);
  }
  Finding* const finding = inquiry.claim_delay({WorkKind::cpu_wait}, own, thresholds::kCpuContentionShare,
                                               seconds_of_turns(job, own));
  if (finding == nullptr) return;
  const RankFacts& worst = job.facts[index_of_most(own)];
  const std::string& list = job.texts.at(worst.cpus);
  const CpuSet cpus = cpus_listed(list);
  const double used = share_used_by_job(job, worst, cpus);
  // A stranger can have had only the time that the job left over. A job that used more than there is has
  // threads on other CPUs, and then we cannot tell.
  const double left_over = (1 - used) * static_cast<double>(cpus.count()) * worst.whole_seconds;
  if (used > 0 && std::abs(left_over) < own[index_of_most(own)] / 2) {
    finding->cause =
        causes::SpinningThreads{sum_of(own), worst.rank, list, worst.threads, std::min(used, 1.0)};
  } else {
    finding->cause = causes::CpuContention{
        sum_of(own), worst.rank, list,
        is_lost_to_launcher(job, own) ? job.spread_of(metrics::kLauncherCpuSeconds).most : 0};
  }
  finding->gain = finding->gain_limit;
  finding->remedy = Remedy::launch;
  finding->dates = dates_of_starving(job, *finding, own);
}

}  // namespace taushim
