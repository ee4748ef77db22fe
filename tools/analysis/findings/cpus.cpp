// Faults in which ranks are ready to run and have no CPU.
#include <algorithm>
#include <bitset>
#include <charconv>

#include "core/base/text.hpp"
#include "tools/analysis/findings/search.hpp"

namespace taushim {
namespace {

using CpuSet = std::bitset<8192>;

// From the kernel's form, `0-3,8`. Empty if the text is anything else.
CpuSet cpus_listed(std::string_view list) {
  CpuSet cpus;
  for (const std::string_view range : split(list, ',')) {
    std::size_t first = 0;
    auto parsed = std::from_chars(range.begin(), range.end(), first);
    std::size_t last = first;
    if (parsed.ptr != range.end() && *parsed.ptr == '-')
      parsed = std::from_chars(parsed.ptr + 1, range.end(), last);
    if (parsed.ec != std::errc() || parsed.ptr != range.end() || last >= cpus.size()) return {};
    for (std::size_t cpu = first; cpu <= last; ++cpu) cpus.set(cpu);
  }
  return cpus;
}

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
double wait_for_cpu(const RankFacts& rank) {
  const double in_mpi = std::isnan(rank.all_cpu_wait) ? 0 : std::max(0.0F, rank.all_cpu_wait - rank.cpu_wait);
  const double of_threads = rank.threads > 1 ? (rank.thread_cpu_wait - in_mpi) / rank.threads : 0;
  return std::min(std::max<double>(rank.cpu_wait, of_threads), rank.work() + rank.cpu_wait);
}

// A rank that lacks a CPU outside MPI lacks it inside too. The others then wait for it at moments of its own.
double seconds_of_turns(const JobSummary& job, const FindingSearch::ByRank& own) {
  double seconds = sum_of(own) - own[index_of_most(own)];
  for (std::size_t i = 0; i < own.size(); ++i)
    seconds += own[i] > 0 ? job.facts[i].mpi * own[i] / job.facts[i].outside_mpi() : 0;
  return seconds;
}

// Intervals tell only of the waiting for a CPU outside MPI, which may be the lesser part.
std::optional<double> onset_of_starving(const FindingSearch& search, const Finding& finding,
                                        const FindingSearch::ByRank& own) {
  return search.onset_of(sum_of(own) * search.job.ranks > finding.seconds / 2 ? &TimeSeries::Bin::cpu_wait
                                                                              : &TimeSeries::Bin::mpi);
}

}  // namespace

void causes::SharedCores::find(FindingSearch& search) {
  const JobSummary& job = search.job;
  const std::vector<Crowd> crowds = crowds_of(job);
  const bool is_measured = job.spread_of(metrics::kCpuWaitSeconds).ranks != 0;
  FindingSearch::ByRank own(job.facts.size());
  std::set<std::uint32_t> hosts;
  for (const Crowd& crowd : crowds) {
    hosts.insert(crowd.host);
    for (const std::size_t i : crowd.members) {
      const RankFacts& rank = job.facts[i];
      const double implied = std::fmin(crowd.share_lost() * rank.outside_mpi(), rank.all_cpu_wait);
      own[i] = std::max(own[i], is_measured ? wait_for_cpu(rank) : implied);
    }
  }
  if (crowds.empty()) return;
  const Crowd& worst = *std::ranges::max_element(crowds, {}, &Crowd::share_lost);

  // With fewer threads the work stays, and only the spinning and the switching go.
  FindingSearch::ByRank saved = own;
  for (const Crowd& crowd : crowds) {
    for (const std::size_t i : crowd.members) {
      if (crowd.fitting_threads && !std::isnan(job.facts[i].thread_work))
        saved[i] = std::max(
            0.0, search.outside[i] - job.facts[i].thread_work / static_cast<double>(*crowd.fitting_threads));
    }
  }
  const double gain_of_fewer_threads = search.gain_without(saved) + search.waiting_of_all();

  std::optional<Finding> finding = search.take_outside_mpi(own, seconds_of_turns(job, own));
  if (!finding) return;
  search.crowded_ranks.insert(finding->ranks.begin(), finding->ranks.end());
  SharedCores cause{job.texts.at(worst.host),
                    job.texts.at(worst.cpu_list),
                    worst.cpus,
                    {},
                    worst.threads,
                    hosts.size(),
                    worst.fitting_threads,
                    sum_of(own)};
  for (const std::size_t i : worst.members) cause.ranks.push_back(job.facts[i].rank);
  if (worst.fitting_threads) finding->gain_seconds = gain_of_fewer_threads;
  finding->cause = std::move(cause);
  finding->is_estimate |= !is_measured;
  finding->began = onset_of_starving(search, *finding, own);
  search.findings.push_back(std::move(*finding));
}

void causes::CpuContention::find(FindingSearch& search) {
  const JobSummary& job = search.job;
  FindingSearch::ByRank own = search.for_each_rank(wait_for_cpu);
  for (const Crowd& crowd : crowds_of(job)) {
    for (const std::size_t i : crowd.members) own[i] = 0;
  }
  // Every process loses a little to the system's own work.
  for (std::size_t i = 0; i < own.size(); ++i)
    own[i] = own[i] < 0.03 * job.facts[i].outside_mpi() ? 0 : own[i];
  std::optional<Finding> finding = search.take_outside_mpi(own, seconds_of_turns(job, own));
  if (!finding) return;
  const RankFacts& worst = job.facts[index_of_most(own)];
  const double launcher = job.spread_of(metrics::kLauncherCpuSeconds).most;
  finding->cause = CpuContention{sum_of(own), worst.rank, job.texts.at(worst.cpus),
                                 launcher > own[index_of_most(own)] / 2 ? launcher : 0};
  finding->began = onset_of_starving(search, *finding, own);
  search.findings.push_back(std::move(*finding));
}

}  // namespace taushim
