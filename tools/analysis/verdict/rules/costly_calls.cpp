// Faults that show in the profile of some set of sites.
#include <algorithm>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

// The sites that one fault is blamed on.
struct BlamedSites {
  std::vector<SiteWaits*> sites;
  double SiteWaits::*part;
  const SiteWaits* worst = nullptr;
  SiteCosts costs;
  bool is_estimate = false;
  ByRank by_rank;
};

// `part` of the sites that `fits` accepts. Nothing if there is none of it.
template <class Fits>
std::optional<BlamedSites> blame_sites(Inquiry& inquiry, double SiteWaits::*part, Fits fits) {
  BlamedSites blamed{.part = part, .by_rank = ByRank(inquiry.job.facts.size())};
  SiteCosts& costs = blamed.costs;
  for (SiteWaits& row : inquiry.waits.sites) {
    if (row.*part <= 0 || !fits(row)) continue;
    blamed.sites.push_back(&row);
    if (blamed.worst == nullptr || row.*part > blamed.worst->*part) blamed.worst = &row;
    costs = {costs.sites + 1,
             false,
             costs.calls + row.totals->calls,
             costs.failed_polls + row.totals->failed_polls,
             costs.bytes + row.detail->timing.bytes,
             costs.seconds + row.*part};
    blamed.is_estimate |= row.totals->time_is_estimated;
  }
  if (blamed.worst == nullptr) return std::nullopt;
  costs.is_spread = blamed.worst->*part < thresholds::kMainSiteShare * costs.seconds;
  for (const SiteWaits* row : blamed.sites) {
    if (row != blamed.worst && row->*part < thresholds::kMinorSiteShare * costs.seconds) continue;
    const ByRank there = inquiry.seconds_at(*row);
    // Transfer is much the same on all ranks, however long each waits.
    const double most = part == &SiteWaits::transfer && row->waiting > row->transfer
                            ? row->transfer / row->totals->seconds.ranks
                            : HUGE_VAL;
    for (std::size_t i = 0; i < there.size(); ++i) blamed.by_rank[i] += std::min(there[i], most);
  }
  return blamed;
}

// Where only some ranks have the fault, the others wait for them. That counts if `may_delay_others`.
Finding* add_finding(Inquiry& inquiry, const BlamedSites& blamed, causes::Any cause, Remedy remedy,
                     bool may_delay_others) {
  const double own = blamed.costs.seconds, ranks = inquiry.loads.ranks();
  const std::size_t worst = index_of_most(blamed.by_rank);
  const double most = std::min(own, blamed.by_rank[worst]);
  double caused =
      may_delay_others ? std::clamp(most * ranks - own, 0.0, inquiry.waiting_of_all() * ranks) : 0;
  if (caused < thresholds::kLeastCausedWaiting * own) caused = 0;
  if (!inquiry.matters(own + caused)) return nullptr;

  Finding finding{.cause = std::move(cause),
                  .confidence = Confidence::measured,
                  .remedy = remedy,
                  .seconds = own,
                  .is_estimate = blamed.is_estimate,
                  .ranks = inquiry.worst_ranks(blamed.by_rank),
                  .dates = dates_of(inquiry.job, &TimeSeries::Bin::mpi)};
  finding.hosts = inquiry.hosts_of(finding.ranks);
  inquiry.locate(finding, blamed.worst);
  for (SiteWaits* row : blamed.sites) row->*blamed.part = 0;
  if (caused > 0) finding.late_rank = inquiry.job.facts[worst].rank;
  finding.seconds += inquiry.claim_waiting(caused, finding.late_rank).seconds;
  finding.gain_limit = finding.seconds / ranks;
  return &inquiry.findings.emplace_back(std::move(finding));
}

double per_call(double amount, const SiteWaits& row) { return amount / row.calls(); }

// A message that is slow on its way holds up its receiver, and in quick calls that passes for waiting.
void claim_latency(Inquiry& inquiry, const BlamedSites& blamed, Finding& finding) {
  for (SiteWaits* row : blamed.sites) {
    if (per_call(row->totals->seconds.sum, *row) > thresholds::kQuickCallSeconds) continue;
    const double waiting = std::min(row->waiting, inquiry.waiting_of_all() * inquiry.loads.ranks());
    row->waiting -= waiting;
    finding.seconds += waiting;
  }
  finding.gain_limit = finding.seconds / inquiry.loads.ranks();
}

causes::SlowIo::Access access_at(const SiteWaits& row) {
  using Access = causes::SlowIo::Access;
  const double bytes = per_call(row.detail->timing.bytes, row);
  if (bytes == 0) return Access::no_data;
  if (bytes >= thresholds::kSmallPieceBytes) return Access::large_pieces;
  return row.kind.operation == CallOperation::file_data_all ? Access::small_collective_pieces
                                                            : Access::small_pieces;
}

}  // namespace

void rules::slow_io(Inquiry& inquiry) {
  double data_calls = 0;
  const auto blamed = blame_sites(inquiry, &SiteWaits::transfer, [&](const SiteWaits& row) {
    if (row.is_file_call() && row.detail->timing.bytes > 0)
      data_calls += static_cast<double>(row.totals->calls);
    return row.is_file_call();
  });
  if (blamed)
    add_finding(inquiry, *blamed,
                causes::SlowIo{blamed->costs, access_at(*blamed->worst),
                               blamed->costs.bytes / std::max(1.0, data_calls)},
                Remedy::input, true);
}

void rules::slow_transport(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  int over_tcp = 0, within_hosts = 0;
  const bool is_one_host =
      std::ranges::all_of(job.facts, [&](const RankFacts& rank) { return rank.host == job.facts[0].host; });
  for (const RankFacts& rank : job.facts) {
    const RankFacts* const receiver = inquiry.facts_of(rank.main_receiver);
    over_tcp += rank.uses_tcp ? 1 : 0;
    within_hosts +=
        rank.uses_tcp && (is_one_host || (receiver != nullptr && receiver->host == rank.host)) ? 1 : 0;
  }
  // With several hosts, a rank may send much to the others by TCP and still use shared memory on its own.
  const bool has_shared_memory =
      job.metadata_value("MPI Channels").find("shared memory") != std::string_view::npos;
  const bool is_within_hosts =
      2 * within_hosts > job.ranks && job.ranks == job.world_size && (is_one_host || !has_shared_memory);
  if (2 * over_tcp <= job.ranks || (!is_within_hosts && job.metadata_value("Fabric Devices").empty()) ||
      meets_other_jobs(job))
    return;
  const auto blamed =
      blame_sites(inquiry, &SiteWaits::transfer, [](const SiteWaits& row) { return !row.is_file_call(); });
  Finding* const finding =
      blamed ? add_finding(inquiry, *blamed, causes::SlowTransport{blamed->costs, is_within_hosts},
                           Remedy::launch, true)
             : nullptr;
  if (finding == nullptr) return;
  if (!is_within_hosts) finding->confidence = Confidence::likely;
  claim_latency(inquiry, *blamed, *finding);
}

// Polling for a busier rank is that rank's doing, and has been claimed by now.
void rules::polling(Inquiry& inquiry) {
  const auto blamed = blame_sites(inquiry, &SiteWaits::waiting,
                                  [](const SiteWaits& row) { return row.totals->failed_polls != 0; });
  if (!blamed ||
      !inquiry.matters(std::min(blamed->costs.seconds, inquiry.waiting_of_all() * inquiry.loads.ranks()),
                       thresholds::kMovingShare))
    return;
  if (Finding* const finding =
          add_finding(inquiry, *blamed, causes::Polling{blamed->costs}, Remedy::code, false))
    finding->confidence = Confidence::likely;
}

void rules::tiny_messages(Inquiry& inquiry) {
  const auto size_at = [](const SiteWaits& row) { return per_call(row.detail->timing.bytes, row); };
  double posted_bytes = 0, posted = 0;
  for (const SiteWaits& row : inquiry.waits.sites) {
    if (row.kind.mode != CallMode::starts && row.kind.operation != CallOperation::one_sided) continue;
    posted_bytes += row.detail->timing.bytes;
    posted += static_cast<double>(row.totals->calls);
  }
  const auto message_size_at = [&](const SiteWaits& row) {
    return row.kind.completes_others() && posted > 0 ? posted_bytes / posted : size_at(row);
  };
  // A call that completes several messages may take as long for each.
  const auto blamed = blame_sites(inquiry, &SiteWaits::transfer, [&](const SiteWaits& row) {
    const double size = message_size_at(row);
    return size > 0 && size <= thresholds::kTinyMessageBytes && !row.is_file_call() &&
           per_call(row.transfer, row) <=
               thresholds::kQuickCallSeconds * std::max(1.0, size_at(row) / size) &&
           row.transfer > row.totals->seconds.sum / 2;
  });
  if (blamed)
    add_finding(inquiry, *blamed,
                causes::TinyMessages{blamed->costs, message_size_at(*blamed->worst),
                                     blamed->worst->kind.is_collective()},
                Remedy::code, true);
}

void rules::communication(Inquiry& inquiry) {
  const auto blamed =
      blame_sites(inquiry, &SiteWaits::transfer, [](const SiteWaits& row) { return !row.is_file_call(); });
  if (!blamed || !inquiry.matters(blamed->costs.seconds, thresholds::kTransferShare)) return;
  const SiteWaits& worst = *blamed->worst;
  const causes::Communication cause{blamed->costs, per_call(worst.transfer, worst),
                                    per_call(worst.detail->timing.bytes, worst)};
  Finding* const finding = add_finding(inquiry, *blamed, cause, Remedy::input, false);
  if (finding == nullptr) return;
  finding->is_estimate |= worst.source != WaitSource::trace;
  // A short wait before each transfer would give the same durations.
  if (worst.source == WaitSource::durations) finding->confidence = Confidence::likely;
}

}  // namespace taushim
