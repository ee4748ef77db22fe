#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "tools/report/call_kinds.hpp"
#include "tools/report/findings/detectors.hpp"
#include "tools/report/wording.hpp"

// Faults that show in the profile of some set of sites.
namespace taushim {
namespace {

// The sites that one fault is blamed on.
struct Suspects {
  std::map<std::uint32_t, double> seconds_by_site;
  double seconds = 0;
  std::uint32_t worst = kNoSite;
  CallTotals totals;
  Volume payloads;
  /// As `worst_ranks` picks them.
  std::vector<int> ranks;
  double seconds_of_ranks = 0;
};

void add_ranks(Suspects& suspects, const Survey& survey) {
  std::vector<double> by_rank(static_cast<std::size_t>(survey.ranks.back().rank) + 1);
  for (const auto& [id, seconds] : suspects.seconds_by_site) {
    const SiteProfile& site = survey.sites[id];
    for (const auto& own : site.ranks) by_rank[own.rank] += own.seconds * seconds / site.totals.seconds.sum;
  }
  std::tie(suspects.ranks, suspects.seconds_of_ranks) = worst_ranks(by_rank);
}

// `blame(id, site)` gives the seconds of a site that the fault explains. Nothing if they do not matter.
template <class Blame>
std::optional<Suspects> round_up(const Inquiry& inquiry, Blame blame) {
  Suspects suspects;
  double worst = 0;
  for (std::uint32_t id = 0; id < inquiry.survey.sites.size(); ++id) {
    const SiteProfile& site = inquiry.survey.sites[id];
    const double seconds =
        inquiry.unexplained[id] > 0 ? std::min(blame(id, site), inquiry.unexplained[id]) : 0;
    if (seconds <= 0) continue;
    if (seconds > worst) std::tie(suspects.worst, worst) = std::pair(id, seconds);
    suspects.seconds_by_site[id] = seconds;
    suspects.seconds += seconds;
    suspects.totals.merge(site.totals);
    suspects.payloads.messages += site.payloads.messages;
    suspects.payloads.bytes += site.payloads.bytes;
  }
  if (!inquiry.matters(suspects.seconds)) return std::nullopt;
  add_ranks(suspects, inquiry.survey);
  return suspects;
}

// `doing` continues "Ranks 0-3 spend 41% of the run".
void accuse(Inquiry& inquiry, const Suspects& suspects, std::string_view doing, Finding finding) {
  const bool has_others = suspects.seconds_by_site.at(suspects.worst) < 0.9 * suspects.seconds;
  finding.text =
      fmt::format("{} {} of the run {}, {}in {}.", ranks_that(suspects.ranks, "spend"),
                  inquiry.share_of_run(suspects.seconds_of_ranks, suspects.ranks), doing,
                  has_others ? "most of all " : "", inquiry.survey.index.site(suspects.worst).where());
  finding.seconds = suspects.seconds;
  finding.is_estimate = suspects.totals.time_is_estimated;
  finding.ranks = suspects.ranks;
  finding.site = suspects.worst;
  inquiry.findings.push_back(std::move(finding));
  for (const auto& [id, seconds] : suspects.seconds_by_site) inquiry.unexplained[id] -= seconds;
}

double per(double amount, std::uint64_t count) {
  return count == 0 ? 0 : amount / static_cast<double>(count);
}

std::uint64_t mean_size(const Volume& volume) {
  return volume.messages == 0 ? 0 : volume.bytes / volume.messages;
}

std::string calls_in(const Suspects& suspects) {
  return fmt::format("{} in {} calls at {}", Inquiry::total(suspects.seconds, suspects.ranks),
                     readable_count(static_cast<double>(suspects.totals.calls)),
                     counted(suspects.seconds_by_site.size(), "site"));
}

std::string_view io_advice(const Survey& survey, std::uint32_t id) {
  constexpr std::uint64_t kSmallTransfer = 256 << 10;
  const std::string& function = survey.index.site(id).function;
  const Volume& payloads = survey.sites[id].payloads;
  if (payloads.messages == 0)
    return "Open, sync and close files less often: keep them open, and flush once after many writes.";
  if (mean_size(payloads) >= kSmallTransfer) {
    return "Move less data, overlap it with computing (MPI_File_iwrite), or stripe the file over more "
           "storage servers.";
  }
  return function.find("_all") == std::string::npos
             ? "Gather the data into blocks of a megabyte or more, or use the collective calls "
               "(MPI_File_write_at_all)."
             : "Gather the data into blocks of a megabyte or more before each call.";
}

}  // namespace

void find_polling(Inquiry& inquiry, const WaitStates& states) {
  const auto suspects = round_up(inquiry, [](std::uint32_t, const SiteProfile& site) {
    return per(site.totals.seconds.sum, site.totals.calls) * static_cast<double>(site.totals.failed_polls);
  });
  if (!suspects) return;
  Finding finding{.kind = "polling",
                  .evidence = fmt::format("{}, of which {} found nothing.", calls_in(*suspects),
                                          readable_count(static_cast<double>(suspects->totals.failed_polls))),
                  .next_step =
                      "Do useful work between polls, or poll less often. If there is no work, block in "
                      "MPI_Wait or MPI_Probe."};
  std::vector<const Wait*> waits;
  for (const Wait& wait : states.waits) {
    if (suspects->seconds_by_site.contains(wait.site)) waits.push_back(&wait);
  }
  if (!waits.empty()) {
    const WaitGroup group = sum_waits(waits);
    finding.late_rank = group.late_rank;
    finding.evidence += fmt::format(" For {} the polls wait for rank {}, mostly {}.",
                                    readable_seconds(group.seconds_for_late_rank), group.late_rank,
                                    describe(group.cause, inquiry.survey.index));
  }
  accuse(inquiry, *suspects, "polling for what has not come", std::move(finding));
}

void find_slow_io(Inquiry& inquiry) {
  const Survey& survey = inquiry.survey;
  const auto suspects = round_up(inquiry, [&](std::uint32_t id, const SiteProfile& site) {
    return kind_of_call(survey.index.site(id).function) == CallKind::file ? site.totals.seconds.sum : 0;
  });
  if (!suspects) return;
  const Volume& moved = suspects->payloads;
  std::string evidence = calls_in(*suspects);
  if (moved.bytes != 0) {
    evidence += fmt::format(
        ", moving {} in pieces of {} at {}/s a rank", readable_bytes(moved.bytes),
        readable_bytes(mean_size(moved)),
        readable_bytes(static_cast<std::uint64_t>(static_cast<double>(moved.bytes) / suspects->seconds)));
  }
  accuse(inquiry, *suspects, "on file I/O",
         {.kind = "slow_io",
          .evidence = evidence + ".",
          .next_step = std::string(io_advice(survey, suspects->worst))});
}

void find_tiny_messages(Inquiry& inquiry, const WaitStates& estimate) {
  // Up to here a network's time for a message hardly depends on its size.
  constexpr std::uint64_t kTinyBytes = 512;
  // Longer than any network's latency, so a slower call is waiting for something.
  constexpr double kQuickCall = 50e-6;
  const Survey& survey = inquiry.survey;
  std::vector<double> imbalance(survey.sites.size());
  for (const Wait& wait : estimate.waits) imbalance[wait.site] += wait.seconds;
  const auto suspects = round_up(inquiry, [&](std::uint32_t id, const SiteProfile& site) {
    const double seconds = site.totals.seconds.sum;
    const bool is_flood = site.payloads.messages != 0 && mean_size(site.payloads) <= kTinyBytes &&
                          per(seconds, std::max(site.totals.calls, site.payloads.messages)) <= kQuickCall &&
                          imbalance[id] < seconds / 2 &&
                          kind_of_call(survey.index.site(id).function) != CallKind::file;
    return is_flood ? seconds : 0;
  });
  if (!suspects) return;
  const bool is_collective = kind_of_call(survey.index.site(suspects->worst).function) <= CallKind::neighbors;
  accuse(inquiry, *suspects,
         fmt::format("on a flood of messages of {}", readable_bytes(mean_size(suspects->payloads))),
         {.kind = "tiny_messages",
          .evidence = fmt::format("{}: {} each, which is latency rather than transfer.", calls_in(*suspects),
                                  readable_seconds(per(suspects->seconds, suspects->totals.calls))),
          .next_step =
              is_collective
                  ? "Combine the values of several calls into one, or make the call less often."
                  : "Pack what goes to one rank into one message, with a buffer or a derived datatype."});
}

void find_costly_communication(Inquiry& inquiry, bool has_trace) {
  // Every job has to communicate, so this needs a larger share than a fault does.
  constexpr double kLeastShare = 0.2;
  const Survey& survey = inquiry.survey;
  const auto suspects =
      round_up(inquiry, [](std::uint32_t, const SiteProfile& site) { return site.totals.seconds.sum; });
  if (!suspects || suspects->seconds < kLeastShare * survey.summary.measured.sum) return;
  const SiteProfile& worst = survey.sites[suspects->worst];
  accuse(
      inquiry, *suspects, inquiry.findings.empty() ? "communicating" : "on other communication",
      {.kind = "communication",
       .evidence = fmt::format(
           "{}; there a call takes {}{}.", calls_in(*suspects),
           readable_seconds(per(worst.totals.seconds.sum, worst.totals.calls)),
           worst.payloads.bytes == 0 ? "" : " for messages of " + readable_bytes(mean_size(worst.payloads))),
       .next_step = has_trace
                        ? "Give each rank more work, send less, or overlap the transfers with computing."
                        : "Run with TAU_TRACE=1 to tell waiting from transfer. If it is transfer, give each "
                          "rank more work or send less."});
}

}  // namespace taushim
