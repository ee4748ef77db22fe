// Faults in which ranks wait although they have about as much work in all, since calls come in a bad order.
#include <algorithm>
#include <utility>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

bool is_passive_target(const SiteWaits& row) {
  const std::string_view name = row.kind.name;
  return name.starts_with("MPI_Win_lock") || name.starts_with("MPI_Win_unlock") ||
         name.starts_with("MPI_Win_flush");
}

// When ranks take turns at being late, each has some quick calls: those for which it came last. When calls
// are badly ordered, a rank that waits at a site does so every time.
bool always_waits(const SiteWaits& row) {
  const double quick_share = row.detail->timing.quick_weighted_seconds / row.totals->seconds.sum;
  return quick_share < std::max(0.5 / std::max(row.totals->seconds.ranks, 2), thresholds::kRareQuickCalls);
}

// In a pipeline or a wavefront only the first call of a sweep waits, and for longer the further a rank is
// from the start.
bool waits_by_position(const Inquiry& inquiry, const SiteWaits& row) {
  const Spread& seconds = row.totals->seconds;
  return !row.kind.is_collective() && row.kind.operation != CallOperation::exchange && seconds.ranks > 2 &&
         seconds.least_of(inquiry.job.ranks) < thresholds::kNotWaitingShare * seconds.most;
}

// Where both ranks send and receive, they merely meet, and a wait is more likely to follow from an earlier
// one.
std::pair<bool, double> suspicion_of(const SiteWaits& row, double most_waiting) {
  const bool is_one_way =
      row.kind.operation != CallOperation::exchange && row.kind.operation != CallOperation::request;
  return {is_one_way && row.waiting > most_waiting / 2, row.waiting};
}

bool is_wait_for_receiver(const SiteWaits& row) {
  const CallOperation operation = row.kind.operation;
  if (operation == CallOperation::epoch) return row.kind.name != "MPI_Win_wait";
  return operation == CallOperation::send ||
         row.detail->timing.seconds_for_sends > row.totals->seconds.sum / 2;
}

// The one rank that waits far less than any other, if there is one.
std::optional<int> only_free_rank(const Inquiry& inquiry, ByRank waited) {
  const auto least = std::ranges::min_element(waited);
  const double own = std::exchange(*least, HUGE_VAL);
  if (waited.size() < 2 || own >= thresholds::kNotWaitingShare * std::ranges::min(waited))
    return std::nullopt;
  return inquiry.job.facts[static_cast<std::size_t>(least - waited.begin())].rank;
}

// Follows the busiest links from the rank that waits most, past those that wait at the site themselves.
std::pair<std::optional<int>, bool> head_of_chain(const Inquiry& inquiry, const SiteWaits& row,
                                                  const std::vector<const SiteWaits*>& rows) {
  const bool towards_receivers = is_wait_for_receiver(row);
  const std::vector<RankFacts>& facts = inquiry.job.facts;
  // A wavefront has a site for each direction.
  ByRank waited(facts.size());
  for (const SiteWaits* other : rows) {
    if (other->kind.name == row.kind.name)
      std::ranges::transform(waited, inquiry.seconds_at(*other), waited.begin(), std::plus());
  }
  std::map<std::size_t, std::size_t> next;
  for (std::size_t sender = 0; sender < facts.size() && !row.kind.is_collective(); ++sender) {
    const RankFacts* const found = inquiry.facts_of(facts[sender].main_receiver);
    if (found == nullptr) continue;
    const auto receiver = static_cast<std::size_t>(found - facts.data());
    const auto [entry, is_new] =
        towards_receivers ? next.try_emplace(sender, receiver) : next.try_emplace(receiver, sender);
    if (!is_new && waited[sender] < waited[entry->second]) entry->second = sender;
  }

  std::size_t at = index_of_most(waited), steps = 0;
  for (; steps < facts.size() && next.contains(at); ++steps) {
    const std::size_t late = next.at(at);
    if (waited[late] < thresholds::kSomeWorkShare * waited[at]) return {facts[late].rank, steps != 0};
    at = late;
  }
  return {only_free_rank(inquiry, waited), steps > 1 && steps < facts.size()};
}

// Ranks that wait at the site come late to the next meeting, where the others wait as long for them.
Finding claim_with_sequel(Inquiry& inquiry, const SiteWaits& worst, const std::vector<std::uint32_t>& sites,
                          double each) {
  Finding finding{.gain_limit = each,
                  .is_estimate = worst.source != WaitSource::trace,
                  .ranks = inquiry.worst_ranks(inquiry.seconds_at(worst))};
  inquiry.locate(finding, &worst);
  finding.dates = dates_of(inquiry.job, &TimeSeries::Bin::mpi);
  finding.seconds = inquiry.claim_waiting(each * inquiry.loads.ranks(), {}, sites).seconds;
  return finding;
}

}  // namespace

void rules::no_progress(Inquiry& inquiry) {
  const SiteWaits* worst = nullptr;
  std::vector<std::uint32_t> sites;
  SiteCosts costs;
  double longest = 0;
  for (const SiteWaits& row : inquiry.waits.sites) {
    if (!is_passive_target(row) || row.waiting <= 0) continue;
    sites.push_back(row.key);
    costs = {.sites = sites.size(),
             .calls = costs.calls + row.totals->calls,
             .seconds = costs.seconds + row.waiting};
    longest += row.totals->seconds.most * row.waiting / row.totals->seconds.sum;
    if (worst == nullptr || row.waiting > worst->waiting) worst = &row;
  }
  if (worst == nullptr || !inquiry.matters(costs.seconds)) return;
  const std::optional<int> target = only_free_rank(inquiry, inquiry.seconds_at(*worst));
  const double gain = std::min(longest, inquiry.waiting_of_all());
  Finding finding =
      claim_with_sequel(inquiry, *worst, sites, std::max(gain, costs.seconds / inquiry.loads.ranks()));
  finding.cause = causes::NoProgress{costs};
  finding.remedy = Remedy::launch;
  finding.gain_limit = gain;
  finding.late_rank = target;
  inquiry.findings.push_back(std::move(finding));
}

void rules::bad_order(Inquiry& inquiry) {
  const double of_all = inquiry.waiting_of_all();
  // Two uneven phases also make each rank always wait somewhere, but at sites that all ranks call.
  const bool do_stretches_explain = inquiry.loads.waiting_beyond_stretches(inquiry.waiting()) < of_all / 2;
  std::vector<const SiteWaits*> rows;
  std::vector<std::uint32_t> sites;
  double longest = 0, at_sites = 0, most = 0;
  for (const SiteWaits& row : inquiry.waits.sites) {
    if (row.waiting <= 0 || row.kind.shape() == CallShape::all_to_all || row.is_file_call() ||
        row.totals->failed_polls != 0 || is_passive_target(row))
      continue;
    // So short a wait is the latency of the message that it waits for.
    if (row.waiting < thresholds::kQuickCallSeconds * row.calls()) continue;
    if (do_stretches_explain && row.totals->seconds.ranks >= inquiry.loads.ranks()) continue;
    if (!always_waits(row) && !waits_by_position(inquiry, row)) continue;
    rows.push_back(&row);
    sites.push_back(row.key);
    longest += row.totals->seconds.most * row.waiting / row.totals->seconds.sum;
    at_sites += row.waiting;
    most = std::max(most, row.waiting);
  }
  const double each = longest > of_all / 2 ? of_all : std::min(of_all, at_sites / inquiry.loads.ranks());
  if (of_all < thresholds::kOrderShare * longest ||
      !inquiry.matters(std::min(each, longest) * inquiry.loads.ranks(), thresholds::kOrderShareOfRun))
    return;

  const SiteWaits& worst =
      **std::ranges::max_element(rows, {}, [&](const SiteWaits* row) { return suspicion_of(*row, most); });
  causes::BadOrder cause{is_wait_for_receiver(worst), false, worst.waiting};
  std::optional<int> head;
  std::tie(head, cause.is_chain) = head_of_chain(inquiry, worst, rows);
  const std::optional<int> root = worst.main_root();
  Finding finding = claim_with_sequel(inquiry, worst, sites, each);
  // A trace follows only each rank's longest wait, which in a wavefront may end short of the corner.
  finding.late_rank = root && !(cause.is_chain && head) ? root : head;
  if (finding.late_rank) cause.traced = inquiry.traced(*finding.late_rank);
  // A chain's ranks need one another's results, so filling and draining it cannot be avoided altogether.
  if (!cause.is_chain) finding.gain = each;
  finding.cause = std::move(cause);
  finding.remedy = Remedy::code;
  finding.hosts = inquiry.hosts_of(finding.late_rank ? std::vector{*finding.late_rank} : finding.ranks);
  inquiry.findings.push_back(std::move(finding));
}

}  // namespace taushim
