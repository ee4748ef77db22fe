#include "tools/analysis/verdict/inquiry.hpp"

#include <algorithm>

namespace taushim {

Inquiry::Inquiry(const JobSummary& summary, const Groups& rank_groups, WaitTable table,
                 const TraceEvidence* trace)
    : job(summary),
      groups(rank_groups),
      waits(std::move(table)),
      loads(job, groups, waits),
      trace_(trace),
      user_frames_(job) {
  unclaimed_.reserve(job.facts.size());
  for (const RankFacts& rank : job.facts) unclaimed_.push_back(rank.by_kind);
}

bool Inquiry::matters(double seconds, double least_share) const {
  return seconds >= least_share * waits.budget.total() &&
         seconds >= thresholds::kLeastSecondsPerRank * job.ranks;
}

double Inquiry::waiting() const {
  double seconds = waits.in_finalize;
  for (const SiteWaits& row : waits.sites) seconds += row.waiting;
  return seconds;
}

ByRank Inquiry::seconds_of(Kinds kinds) const {
  ByRank seconds(unclaimed_.size());
  for (std::size_t kind = 0; kind < kWorkKinds; ++kind) {
    for (std::size_t i = 0; kinds[kind] && i < seconds.size(); ++i) seconds[i] += unclaimed_[i][kind];
  }
  return seconds;
}

Inquiry::Claimed Inquiry::claim_waiting(double seconds, std::optional<int> late_rank,
                                        const std::vector<std::uint32_t>& first) {
  const RankFacts* const late = late_rank ? facts_of(*late_rank) : nullptr;
  const bool is_one_of_several = seconds < waiting() / 2;
  std::vector<std::pair<std::pair<bool, double>, SiteWaits*>> order = {{{false, waits.in_finalize}, nullptr}};
  for (SiteWaits& row : waits.sites) {
    if (row.waiting <= 0) continue;
    // What the others wait there beyond the late rank.
    const double own = late != nullptr ? late->seconds_at(row.key) : 0;
    const double beyond = std::min(seconds, row.waiting * (1 - own * job.ranks / row.totals->seconds.sum));
    // A late rank holds everyone up, so of two causes the one with a site on all ranks is likelier to be this
    // one.
    const double reach = is_one_of_several ? static_cast<double>(row.totals->seconds.ranks) / job.ranks : 1;
    order.push_back({{std::ranges::count(first, row.key) != 0, reach * beyond}, &row});
  }
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first; });

  Claimed claimed;
  double most = 0;
  std::size_t sites = 0;
  for (const auto& [unused, row] : order) {
    double& left = row != nullptr ? row->waiting : waits.in_finalize;
    const double part = std::clamp(seconds - claimed.seconds, 0.0, left);
    left -= part;
    claimed.seconds += part;
    sites += part > thresholds::kMinorSiteShare * seconds ? 1 : 0;
    // The first that has a good part of it, which need not be the largest.
    if (thresholds::kListedRankShare * part > most) std::tie(most, claimed.site) = std::pair(part, row);
  }
  claimed.other_sites = sites - std::min<std::size_t>(sites, 1);
  return claimed;
}

void Inquiry::settle(Kinds kinds, const ByRank& own) {
  const ByRank all = seconds_of(kinds);
  for (std::size_t i = 0; i < own.size(); ++i) {
    for (std::size_t kind = 0; kind < kWorkKinds; ++kind) {
      if (kinds[kind] && all[i] > 0)
        unclaimed_[i][kind] *= static_cast<float>(std::max(0.0, 1 - own[i] / all[i]));
    }
  }
}

Finding* Inquiry::claim_delay(Kinds kinds, const ByRank& own, double least_share, double taking_turns) {
  const std::size_t worst = index_of_most(own);
  const double own_seconds = sum_of(own);
  if (own_seconds <= 0) return nullptr;
  const Loads::Change change = loads.without(own);
  // Where ranks meet between this and their other work, it delays them all, though another rank has more to
  // do in all.
  const double direct = loads.gain(change, waiting());
  const double gain = direct + std::min(loads.waiting_beyond_stretches(waiting()),
                                        std::max(0.0, own[worst] - direct) + taking_turns);
  double caused = std::clamp(gain * loads.ranks() - own_seconds, 0.0, waiting());
  if (caused < thresholds::kLeastCausedWaiting * own_seconds) caused = 0;
  if (!matters(own_seconds + caused, least_share)) return nullptr;

  Finding finding{.confidence = Confidence::measured,
                  .seconds = own_seconds,
                  .gain_limit = gain,
                  .ranks = worst_ranks(own)};
  finding.hosts = hosts_of(finding.ranks);
  if (caused > 0) {
    if (std::ssize(finding.ranks) < job.ranks ||
        own[worst] > thresholds::kBeyondSpeedRatio * (own_seconds - own[worst]))
      finding.late_rank = job.facts[worst].rank;
    const Claimed claimed = claim_waiting(caused, job.facts[worst].rank);
    finding.seconds += claimed.seconds;
    finding.is_estimate = claimed.is_estimate();
  }
  loads.apply(change);
  settle(kinds, own);
  delays_ |= kinds;
  return &findings.emplace_back(std::move(finding));
}

Finding* Inquiry::claim_slow_work(Kinds kinds, double least_share) {
  const ByRank own = seconds_of(kinds);
  const double seconds = sum_of(own);
  if (seconds <= thresholds::kLeastSamples * job.sample_seconds || !matters(seconds, least_share))
    return nullptr;
  // The waiting that comes from small differences in each step shrinks with the work.
  const double gain =
      loads.gain(loads.without(own), waiting()) +
      loads.waiting_beyond_stretches(waiting()) * seconds / std::max(seconds, sum_of(loads.totals()));
  Finding finding{.confidence = Confidence::measured,
                  .seconds = seconds,
                  .gain_limit = gain,
                  .is_estimate = true,
                  .ranks = worst_ranks(own)};
  finding.hosts = hosts_of(finding.ranks);
  locate(finding, culprit_of(job, kinds));
  settle(kinds, own);
  return &findings.emplace_back(std::move(finding));
}

void Inquiry::claim_work_of(const std::vector<std::size_t>& ranks, double seconds) {
  // A rank differs from the rest of its group in that work, so each kind loses what the rank has beyond them.
  for (std::size_t kind = 0; kind < kWorkKinds; ++kind) {
    const ByRank own = seconds_of({static_cast<WorkKind>(kind)});
    double of_late = 0;
    for (const std::size_t i : ranks) of_late += own[i];
    const double usual =
        seconds == HUGE_VAL
            ? 0
            : (sum_of(own) - of_late) / std::max(1.0, loads.ranks() - static_cast<double>(ranks.size()));
    for (const std::size_t i : ranks)
      unclaimed_[i][kind] -= static_cast<float>(std::clamp(own[i] - usual, 0.0, seconds));
  }
}

std::vector<int> Inquiry::worst_ranks(const ByRank& seconds) const {
  const double worst = seconds[index_of_most(seconds)];
  std::vector<int> ranks;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] > 0 && seconds[i] >= thresholds::kListedRankShare * worst)
      ranks.push_back(job.facts[i].rank);
  }
  return ranks;
}

ByRank Inquiry::seconds_at(const SiteWaits& row) const {
  const Spread& seconds = row.totals->seconds;
  const double usual = seconds.least_of(job.ranks);
  return for_each_rank([&](const RankFacts& rank) {
    return rank.rank == seconds.rank_with_most ? seconds.most : std::max(usual, rank.seconds_at(row.key));
  });
}

const RankFacts* Inquiry::facts_of(int rank) const {
  const auto found = std::ranges::lower_bound(job.facts, rank, {}, &RankFacts::rank);
  return found != job.facts.end() && found->rank == rank ? &*found : nullptr;
}

std::vector<std::string> Inquiry::hosts_of(const std::vector<int>& ranks) const {
  std::set<std::string> hosts;
  for (const int rank : ranks) {
    if (const RankFacts* const facts = facts_of(rank)) hosts.insert(job.texts.at(facts->host));
  }
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

std::optional<TracedRank> Inquiry::traced(int rank) const {
  return trace_ != nullptr && trace_->late_ranks.contains(rank) ? std::optional(trace_->late_ranks.at(rank))
                                                                : std::nullopt;
}

void Inquiry::locate(Finding& finding, const SiteWaits* row, std::uint32_t path_key) const {
  finding.site = row != nullptr ? *row->site : CallSite{"MPI_Finalize"};
  if (row == nullptr) return;
  const Paths& paths = row->detail->paths;
  const auto keyed = std::ranges::find(
      paths, path_key, [&](const auto& entry) { return key_of_path(row->site->function, entry.first); });
  const std::vector<CallerTotals> callers = callers_of(row->site->function, paths, user_frames_);
  if (callers.empty()) return;
  finding.path = keyed != paths.end() ? keyed->first : *callers.front().path;
  if (finding.path.empty()) return;
  finding.step = user_frames_.step_to_show(finding.path, paths);
  finding.site.place = finding.path[finding.step].place;
}

void Inquiry::locate(Finding& finding, const std::optional<Culprit>& culprit) {
  if (!culprit) return;
  finding.site = {"", culprit->place()};
  finding.path = culprit->path;
  finding.step = finding.path.size() - 1;
}

}  // namespace taushim
