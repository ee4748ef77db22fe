// Faults in which the same ranks are late for the same calls all along.
#include <algorithm>
#include <numeric>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

using Sign = causes::Imbalance::Sign;

// Some stretches, and the ranks that take longest over them.
struct LateSet {
  std::vector<std::size_t> stretches;
  ByRank seconds;
  /// Indices into the job's facts.
  std::size_t latest = 0;
  std::vector<std::size_t> late;
  /// The mean of the other ranks of the latest one's group.
  double others = 0;

  [[nodiscard]] double excess() const { return seconds[latest] - others; }
  [[nodiscard]] bool has(std::size_t rank) const { return std::ranges::binary_search(late, rank); }
  [[nodiscard]] bool is_beyond_speed() const {
    return seconds[latest] >= thresholds::kBeyondSpeedRatio * others;
  }
  [[nodiscard]] bool is_like(const LateSet& other) const { return has(other.latest) && other.has(latest); }
};

const Group& group_of(const Inquiry& inquiry, std::size_t rank) {
  return inquiry.groups.all[inquiry.groups.of_rank[rank]];
}

LateSet late_set_of(const Inquiry& inquiry, std::vector<std::size_t> stretches) {
  LateSet set{std::move(stretches), ByRank(inquiry.job.facts.size())};
  for (const std::size_t stretch : set.stretches)
    std::ranges::transform(set.seconds, inquiry.loads.stretches()[stretch].seconds, set.seconds.begin(),
                           std::plus());
  ByRank lead = inquiry.loads.group_means(set.seconds);
  std::ranges::transform(set.seconds, lead, lead.begin(), std::minus());
  set.latest = index_of_most(lead);
  for (std::size_t i = 0; i < lead.size(); ++i) {
    if (lead[i] >= lead[set.latest] / 2) set.late.push_back(i);
  }
  double others = 0;
  for (const std::size_t i : group_of(inquiry, set.latest).members) {
    set.others += set.has(i) ? 0 : set.seconds[i];
    others += set.has(i) ? 0 : 1;
  }
  set.others = others > 0 ? set.others / others : set.seconds[set.latest];
  return set;
}

// A few ranks work alone there, in a program whose other ranks have their share elsewhere.
bool is_serial(const Inquiry& inquiry, const LateSet& set) {
  const Group& group = group_of(inquiry, set.latest);
  const auto size = static_cast<double>(group.members.size());
  const auto late =
      static_cast<double>(std::ranges::count_if(group.members, [&](std::size_t i) { return set.has(i); }));
  if (set.others > thresholds::kSerialShare * set.seconds[set.latest] ||
      late > std::max(1.0, thresholds::kFewRanks * size))
    return false;
  const ByRank totals = inquiry.loads.totals();
  double others = 0;
  for (const std::size_t i : group.members) others += set.has(i) ? 0 : totals[i] / (size - late);
  const auto& stretches = inquiry.loads.stretches();
  const bool is_apart_from_steps = stretches[set.stretches[0]].is_one_off &&
                                   others >= (totals[set.latest] - set.seconds[set.latest]) / 2 &&
                                   others > thresholds::kLeastSecondsPerRank;
  return is_apart_from_steps || others >= thresholds::kSomeWorkShare * totals[set.latest];
}

// The stretches in which the same ranks are late.
struct Cluster {
  LateSet first;
  bool is_serial = false;
  std::vector<std::size_t> all;
  std::vector<std::size_t> beyond_speed;
};

std::vector<Cluster> clusters_of(const Inquiry& inquiry) {
  std::vector<LateSet> sets;
  for (std::size_t stretch = 0; stretch < inquiry.loads.stretches().size(); ++stretch)
    sets.push_back(late_set_of(inquiry, {stretch}));
  std::ranges::stable_sort(sets, std::greater(), &LateSet::excess);
  std::vector<Cluster> clusters;
  for (const LateSet& set : sets) {
    if (set.excess() <= 0) break;
    const bool serial = is_serial(inquiry, set);
    auto cluster = std::ranges::find_if(
        clusters, [&](const Cluster& each) { return each.is_serial == serial && each.first.is_like(set); });
    if (cluster == clusters.end()) cluster = clusters.insert(cluster, {set, serial});
    cluster->all.push_back(set.stretches[0]);
    if (set.is_beyond_speed()) cluster->beyond_speed.push_back(set.stretches[0]);
  }
  return clusters;
}

// The change by which each group shares its work in these stretches evenly.
Loads::Change evened(const Loads& loads, const LateSet& set) {
  std::map<std::size_t, ByRank> means;
  for (const std::size_t stretch : set.stretches)
    means[stretch] = loads.group_means(loads.stretches()[stretch].seconds);
  return [&loads, means = std::move(means)](std::size_t stretch, std::size_t rank) {
    const auto changed = means.find(stretch);
    return changed != means.end() ? changed->second[rank] : loads.stretches()[stretch].seconds[rank];
  };
}

// The change by which the late ranks take no longer there than the others.
Loads::Change without_excess(const Loads& loads, const LateSet& set) {
  return [&loads, &set](std::size_t stretch, std::size_t rank) {
    const bool is_cut =
        set.has(rank) && set.seconds[rank] > set.others && std::ranges::count(set.stretches, stretch) != 0;
    return loads.stretches()[stretch].seconds[rank] * (is_cut ? set.others / set.seconds[rank] : 1);
  };
}

double waiting_for(const Inquiry& inquiry, const LateSet& set) {
  return std::min(inquiry.waiting(),
                  inquiry.loads.gain(evened(inquiry.loads, set), inquiry.waiting()) * inquiry.loads.ranks());
}

// Whether the latest rank leads by about the same ratio in each part of the run. Nothing without slices.
std::optional<bool> is_steady(const Inquiry& inquiry, const LateSet& set) {
  const JobSummary& job = inquiry.job;
  std::array<double, thresholds::kSteadyParts> own{}, others{};
  const auto add = [&](auto& parts, std::size_t rank) {
    for (std::size_t slice = 0; slice < RankFacts::kSlices; ++slice)
      parts[slice * parts.size() / RankFacts::kSlices] += job.facts[rank].slices[slice];
  };
  for (const std::size_t i : group_of(inquiry, set.latest).members) {
    if (set.has(i)) continue;
    add(own, set.latest);
    add(others, i);
  }
  const double all = std::accumulate(others.begin(), others.end(), 0.0);
  if (all <= 0) return std::nullopt;
  const double lead = std::accumulate(own.begin(), own.end(), 0.0) / all - 1;
  return std::ranges::equal(own, others, [&](double late, double usual) {
    return std::abs(late - (1 + lead) * usual) < thresholds::kSteadyBand * lead * usual;
  });
}

// A ratio that a slower core could also give needs some further sign.
std::optional<Sign> sign_over_time(const Inquiry& inquiry, const LateSet& set) {
  const JobSummary& job = inquiry.job;
  const std::optional<bool> steady = is_steady(inquiry, set);
  const bool is_long = job.measured().most >= thresholds::kSteadyRunSeconds *
                                                  std::log2(group_of(inquiry, set.latest).members.size());
  if (!steady)
    return set.seconds[set.latest] >= thresholds::kClearRatio * set.others ? std::optional(Sign::totals_alone)
                                                                           : std::nullopt;
  const bool has_more_memory = std::ranges::all_of(group_of(inquiry, set.latest).members, [&](std::size_t i) {
    return set.has(i) || job.facts[set.latest].memory > thresholds::kMoreMemoryRatio * job.facts[i].memory;
  });
  // An even start or end breaks the steadiness, so a large ratio may stand in for it.
  if (has_more_memory && (*steady || set.seconds[set.latest] >= thresholds::kLargeRatio * set.others))
    return Sign::more_memory;
  return *steady && is_long ? std::optional(Sign::steady_ratio) : std::nullopt;
}

// A host may become slow in mid-run, as when it overheats. Chance does not keep many ranks so late for long.
bool lasts(const Inquiry& inquiry, const LateSet& set) {
  return is_steady(inquiry, set).value_or(true) ||
         (set.late.size() >= thresholds::kManyLateRanks &&
          set.seconds[set.latest] >= thresholds::kLargeRatio * set.others &&
          inquiry.job.measured().most >= thresholds::kSteadyRunSeconds);
}

// The late ranks must be nearly all those of a few hosts. One rank is one reading, and says nothing of its
// host.
std::optional<causes::SlowHost> slow_host_of(const Inquiry& inquiry, const LateSet& set) {
  struct Host {
    double ranks = 0;
    double late = 0;
    double megahertz = 0;
  };
  std::map<std::uint32_t, Host> hosts;
  for (const std::size_t i : group_of(inquiry, set.latest).members) {
    const RankFacts& rank = inquiry.job.facts[i];
    Host& host = hosts[rank.host];
    host = {host.ranks + 1, host.late + (set.has(i) ? 1 : 0), host.megahertz + rank.megahertz};
  }
  Host slow, usual;
  std::size_t slow_hosts = 0;
  for (const auto& [key, host] : hosts) {
    if (host.late != 0 && host.late < std::max(2.0, thresholds::kMostRanks * host.ranks)) return std::nullopt;
    Host& sum = host.late != 0 ? slow : usual;
    sum = {sum.ranks + host.ranks, 0, sum.megahertz + host.megahertz};
    slow_hosts += host.late != 0 ? 1 : 0;
  }
  if (2 * slow_hosts > hosts.size()) return std::nullopt;
  causes::SlowHost cause;
  const std::pair clocks(slow.megahertz / slow.ranks, usual.megahertz / usual.ranks);
  if (clocks.first > 0 && clocks.first < thresholds::kLowerClockRatio * clocks.second)
    cause.megahertz = clocks;
  return cause;
}

// Claims the waiting for the late ranks, and fills in what these findings share.
template <class Cause>
Finding& report(Inquiry& inquiry, const LateSet& set, Cause cause, double waiting,
                const std::optional<Culprit>& culprit) {
  const JobSummary& job = inquiry.job;
  const int latest = job.facts[set.latest].rank;
  Finding finding{.gain_limit = inquiry.loads.gain(without_excess(inquiry.loads, set), inquiry.waiting()),
                  .late_rank = latest};
  ByRank lag(set.seconds.size());
  for (std::size_t i = 0; i < lag.size(); ++i)
    lag[i] = set.has(i) || inquiry.loads.is_left_out(i) ? 0 : set.seconds[set.latest] - set.seconds[i];
  finding.ranks = inquiry.worst_ranks(lag);

  std::vector<std::uint32_t> sites;
  for (const std::size_t stretch : set.stretches) sites.push_back(inquiry.loads.stretches()[stretch].site);
  // One wait leads to others, so a small rest has the same cause.
  const double rest = inquiry.waiting() - waiting;
  const Inquiry::Claimed claimed = inquiry.claim_waiting(
      waiting + (inquiry.matters(rest) ? 0 : std::min(rest, waiting / 2)), latest, sites);
  const auto shown = std::ranges::find(sites, claimed.site != nullptr ? claimed.site->key : 0);
  inquiry.locate(
      finding, claimed.site,
      shown == sites.end()
          ? 0
          : inquiry.loads.stretches()[set.stretches[static_cast<std::size_t>(shown - sites.begin())]].path);
  static_cast<Lateness&>(cause) = {rank_numbers(job, set.late), set.seconds[set.latest], set.others, culprit,
                                   claimed.other_sites,         inquiry.traced(latest)};
  finding.seconds = claimed.seconds;
  finding.is_estimate = claimed.is_estimate();
  finding.hosts = inquiry.hosts_of(cause.ranks);
  finding.dates = dates_of(job, &TimeSeries::Bin::mpi);
  finding.cause = std::move(cause);
  inquiry.loads.apply(evened(inquiry.loads, set));
  return inquiry.findings.emplace_back(std::move(finding));
}

Contrast contrast_of(const Inquiry& inquiry, const LateSet& set) {
  return {inquiry.job, rank_numbers(inquiry.job, set.late), group_of(inquiry, set.latest).members.size(),
          inquiry.delays()};
}

void report_serial_phase(Inquiry& inquiry, const LateSet& set, double waiting) {
  const std::optional<Culprit> culprit = contrast_of(inquiry, set).culprit(set.excess());
  causes::SerialPhase cause;
  cause.is_one_off = inquiry.loads.stretches()[set.stretches[0]].is_one_off;
  // Whatever is slow within the serial part is no cause of its own.
  inquiry.claim_work_of(set.late, set.excess());
  Finding& finding = report(inquiry, set, cause, waiting, culprit);
  finding.gain = waiting / inquiry.loads.ranks();
  finding.confidence = inquiry.loads.is_inferred() ? Confidence::likely : Confidence::measured;
  finding.remedy = Remedy::code;
  Inquiry::locate(finding, culprit);
}

void report_imbalance(Inquiry& inquiry, const LateSet& set, double waiting, Sign sign) {
  causes::Imbalance cause;
  cause.sign = sign;
  Finding& finding = report(inquiry, set, cause, waiting, contrast_of(inquiry, set).culprit(set.excess()));
  finding.gain = waiting / inquiry.loads.ranks();
  finding.confidence = sign == Sign::other_code || (sign == Sign::large_ratio && !inquiry.loads.is_inferred())
                           ? Confidence::measured
                       : sign == Sign::totals_alone ? Confidence::possible
                                                    : Confidence::likely;
  finding.remedy = Remedy::input;
}

// `has_opposite` says that other ranks are late in other stretches, which one slower core cannot explain.
void judge(Inquiry& inquiry, const Cluster& cluster, bool has_opposite) {
  const LateSet set = late_set_of(inquiry, cluster.all);
  const double waiting = waiting_for(inquiry, set);
  // Where ranks lack CPUs, their times say little of their work, which many programs even shift to the
  // quicker ranks.
  const bool lack_cpus = inquiry.delays().has(WorkKind::cpu_wait);
  if (!inquiry.matters(waiting, lack_cpus ? thresholds::kMovingShare : thresholds::kLeastShare)) return;
  const std::optional<double> other_work = contrast_of(inquiry, set).other_work();
  const bool has_other_work = other_work > thresholds::kOtherWorkShare * set.excess();
  const bool is_one_off = inquiry.loads.stretches()[set.stretches[0]].is_one_off;
  if (cluster.is_serial && (has_other_work || !other_work || is_one_off))
    return report_serial_phase(inquiry, set, waiting);
  // Ranks that take turns at being late end with totals that differ a little by chance.
  if (waiting < inquiry.loads.waiting_beyond_stretches(inquiry.waiting()) * inquiry.loads.ranks() / 2 &&
      !set.is_beyond_speed())
    return;
  if (has_other_work) return report_imbalance(inquiry, set, waiting, Sign::other_code);
  if (lack_cpus && set.seconds[set.latest] < thresholds::kBeyondStarvingRatio * set.others) return;
  if (std::optional<causes::SlowHost> host = slow_host_of(inquiry, set);
      host && !has_opposite && (set.is_beyond_speed() || lasts(inquiry, set))) {
    host->has_same_profile = other_work.has_value();
    Finding& finding = report(inquiry, set, *host, waiting, std::nullopt);
    finding.gain = finding.gain_limit;
    finding.confidence = other_work ? Confidence::likely : Confidence::possible;
    finding.remedy = Remedy::launch;
    return;
  }
  if (set.is_beyond_speed()) return report_imbalance(inquiry, set, waiting, Sign::large_ratio);
  if (has_opposite) return report_imbalance(inquiry, set, waiting, Sign::other_stretches);
  if (const std::optional<Sign> sign = sign_over_time(inquiry, set))
    return report_imbalance(inquiry, set, waiting, *sign);
  if (cluster.beyond_speed.empty()) return;
  const LateSet clear = late_set_of(inquiry, cluster.beyond_speed);
  if (const double part = waiting_for(inquiry, clear); inquiry.matters(part))
    report_imbalance(inquiry, clear, part, Sign::large_ratio);
}

}  // namespace

void rules::late_ranks(Inquiry& inquiry) {
  const std::vector<Cluster> clusters = clusters_of(inquiry);
  std::vector<const Cluster*> recurring;
  for (const Cluster& cluster : clusters) {
    if (!cluster.is_serial && !inquiry.loads.stretches()[cluster.all[0]].is_one_off &&
        inquiry.matters(waiting_for(inquiry, late_set_of(inquiry, cluster.all))))
      recurring.push_back(&cluster);
  }
  for (const Cluster& cluster : clusters) {
    judge(inquiry, cluster, std::ranges::any_of(recurring, [&](const Cluster* other) {
            return !other->first.has(cluster.first.latest) && !cluster.first.has(other->first.latest) &&
                   other->first.seconds[cluster.first.latest] <
                       other->first.seconds[other->first.latest] / thresholds::kClearRatio;
          }));
  }
}

void rules::uneven_groups(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const ByRank totals = inquiry.loads.totals();
  LateSet set{.seconds = inquiry.loads.group_means(totals)};
  set.latest = index_of_most(set.seconds);
  const Group& group = group_of(inquiry, set.latest);
  const auto size = static_cast<double>(group.members.size());
  if (size >= inquiry.loads.ranks()) return;
  set.late = group.members;
  set.others = (sum_of(totals) - size * set.seconds[set.latest]) / (inquiry.loads.ranks() - size);
  const double waiting = std::min(inquiry.waiting(), set.excess() * (inquiry.loads.ranks() - size));
  if (set.seconds[set.latest] < thresholds::kClearRatio * set.others || !inquiry.matters(waiting)) return;

  const std::optional<Culprit> culprit =
      Contrast(job, rank_numbers(job, set.late), job.facts.size(), inquiry.delays()).culprit(set.excess());
  // Single ranks of one program that take different branches are better described as ranks than as parts.
  const bool is_one_program = std::ranges::all_of(
      job.facts, [&](const RankFacts& rank) { return rank.program == job.facts[0].program; });
  if (is_one_program && size == 1) {
    causes::Imbalance cause;
    cause.sign = Sign::other_stretches;
    Finding& finding = report(inquiry, set, cause, waiting, culprit);
    finding.gain = waiting / inquiry.loads.ranks();
    finding.gain_limit = set.excess();
    finding.remedy = Remedy::input;
    return;
  }
  causes::UnevenGroups cause;
  cause.name = group.name;
  cause.fitting_ranks =
      static_cast<int>(std::lround(size * set.seconds[set.latest] / sum_of(totals) * inquiry.loads.ranks()));
  Finding& finding = report(inquiry, set, cause, waiting, culprit);
  // The part may not get quicker in proportion to its ranks.
  finding.gain_limit = waiting / inquiry.loads.ranks();
  finding.remedy = Remedy::launch;
}

}  // namespace taushim
