#include "tools/render/finding_text.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

// "Ranks 0-2 wait" or "Rank 0 waits".
std::string ranks_that(const std::vector<int>& ranks, std::string_view verb) {
  return fmt::format("{} {}{}", capitalized(name_ranks(ranks)), verb, ranks.size() == 1 ? "s" : "");
}

// "41%": the mean share of the run that the finding's ranks lose.
std::string share_lost(const Finding& finding, const Survey& survey) {
  const double mean = finding.seconds_of_ranks / static_cast<double>(finding.ranks.size());
  // Several threads of a rank can each lose the same second.
  return readable_share(std::min(1.0, mean / survey.summary.measured().most));
}

// "1.20 s over 4 ranks"
std::string total_over(double seconds, const std::vector<int>& ranks) {
  return readable_total(seconds) + (ranks.size() == 1 ? "" : fmt::format(" over {} ranks", ranks.size()));
}

// Causes that are blamed on a set of sites.

// `doing` continues "Ranks 0-3 spend 41% of the run".
std::string time_spent(const SiteCosts& costs, const Finding& finding, const Survey& survey,
                       std::string_view doing) {
  return fmt::format("{} {} of the run {}, {}in {}.", ranks_that(finding.ranks, "spend"),
                     share_lost(finding, survey), doing, costs.is_spread ? "most of all " : "",
                     survey.index.site(finding.site).where());
}

std::string calls_in(const SiteCosts& costs, const Finding& finding) {
  return fmt::format("{} in {} calls at {}", total_over(finding.seconds, finding.ranks),
                     readable_count(static_cast<double>(costs.totals.calls)), counted(costs.sites, "site"));
}

std::string time_per_call(double seconds, std::uint64_t calls) {
  return readable_seconds(calls == 0 ? 0 : seconds / static_cast<double>(calls));
}

FindingText words_for(const causes::Polling& cause, const Finding& finding, const Survey& survey) {
  std::string evidence = fmt::format("{}, of which {} found nothing.", calls_in(cause.costs, finding),
                                     readable_count(static_cast<double>(cause.costs.totals.failed_polls)));
  if (const auto& waits = cause.waits) {
    evidence += fmt::format(" For {} the polls wait for rank {}, mostly {}.",
                            readable_seconds(waits->seconds_for_late_rank), waits->late_rank,
                            describe(waits->cause, survey.index));
  }
  return {"polling", time_spent(cause.costs, finding, survey, "polling for what has not come"), evidence,
          "Do useful work between polls, or poll less often. If there is no work, block in MPI_Wait or "
          "MPI_Probe."};
}

std::string io_advice(causes::SlowIo::Access access) {
  using Access = causes::SlowIo::Access;
  if (access == Access::no_data)
    return "Open, sync and close files less often: keep them open, and flush once after many writes.";
  if (access == Access::large_pieces)
    return "Move less data, overlap it with computing (MPI_File_iwrite), or stripe the file over more "
           "storage servers.";
  return access == Access::small_pieces
             ? "Gather the data into blocks of a megabyte or more, or use the collective calls "
               "(MPI_File_write_at_all)."
             : "Gather the data into blocks of a megabyte or more before each call.";
}

FindingText words_for(const causes::SlowIo& cause, const Finding& finding, const Survey& survey) {
  const Volume& moved = cause.costs.payloads;
  std::string evidence = calls_in(cause.costs, finding);
  if (moved.bytes != 0) {
    evidence += fmt::format(", moving {} in pieces of {} at {}/s a rank", readable_bytes(moved.bytes),
                            readable_bytes(moved.mean_size()),
                            readable_bytes(whole_number(static_cast<double>(moved.bytes) / finding.seconds)));
  }
  return {"slow_io", time_spent(cause.costs, finding, survey, "on file I/O"), evidence + ".",
          io_advice(cause.access)};
}

FindingText words_for(const causes::TinyMessages& cause, const Finding& finding, const Survey& survey) {
  return {"tiny_messages",
          time_spent(cause.costs, finding, survey,
                     "on a flood of messages of " + readable_bytes(cause.costs.payloads.mean_size())),
          fmt::format("{}: {} each, which is latency rather than transfer.", calls_in(cause.costs, finding),
                      time_per_call(finding.seconds, cause.costs.totals.calls)),
          cause.is_collective
              ? "Combine the values of several calls into one, or make the call less often."
              : "Pack what goes to one rank into one message, with a buffer or a derived datatype."};
}

FindingText words_for(const causes::Communication& cause, const Finding& finding, const Survey& survey) {
  const SiteProfile& worst = survey.sites[finding.site];
  return {
      "communication",
      time_spent(cause.costs, finding, survey,
                 cause.follows_other_findings ? "on other communication" : "communicating"),
      fmt::format(
          "{}; there a call takes {}{}.", calls_in(cause.costs, finding),
          time_per_call(worst.totals.seconds.sum, worst.totals.calls),
          worst.payloads.bytes == 0 ? "" : " for messages of " + readable_bytes(worst.payloads.mean_size())),
      cause.has_trace ? "Give each rank more work, send less, or overlap the transfers with computing."
                      : "Run with TAU_TRACE=1 to tell waiting from transfer. If it is transfer, give each "
                        "rank more work or send less."};
}

// Causes in which some ranks idle because others are late.

// Continues "rank 3"; empty if nothing is known.
std::string doings_of_late_rank(const causes::Waiting& cause, const Survey& survey) {
  const std::string activity = describe(cause.group.cause, survey.index);
  if (cause.group.cause.in_mpi) return "is itself held up " + activity;
  if (!cause.compute_ratio) return activity.empty() ? "" : "is still " + activity;
  return fmt::format("computes {:.1f} times as long{}", *cause.compute_ratio,
                     activity.empty() ? "" : activity.substr(activity.find(' ')));
}

std::string blame_for(const causes::Waiting& cause, const Survey& survey) {
  const int late_rank = cause.group.late_rank;
  if (cause.culprits.empty()) return fmt::format("for one another, and most for rank {}", late_rank);
  const std::string doings = doings_of_late_rank(cause, survey);
  if (doings.empty()) return "for " + name_ranks(cause.culprits);
  return fmt::format("for {}, {} {}", name_ranks(cause.culprits),
                     cause.culprits.size() == 1 ? "which" : fmt::format("of which rank {}", late_rank),
                     doings);
}

std::string sampled_excess(const Survey& survey, int rank) {
  if (survey.slowest_rank_samples.empty() || rank != survey.summary.compute().rank_with_most) return "";
  const SampleContrast& most = survey.slowest_rank_samples.front();
  return fmt::format(" Samples show rank {} in {} for {}, and the others for {}.", rank, most.function,
                     readable_seconds(most.slowest), readable_seconds(most.others));
}

std::string evidence_for(const Survey& survey, const WaitGroup& group, bool has_culprits) {
  const std::string total = total_over(group.seconds, group.ranks);
  if (group.kind == WaitKind::imbalance) {
    return fmt::format("{}, by the profile. Rank {} spends {} outside MPI, and the mean is {}.{}", total,
                       group.late_rank, readable_seconds(survey.time_of(group.late_rank).compute()),
                       readable_seconds(survey.summary.compute().mean_of(survey.summary.ranks)),
                       sampled_excess(survey, group.late_rank));
  }
  return fmt::format("{} in {} wait{}; rank {} is the late one for {} of that time{}.{}", total,
                     readable_count(static_cast<double>(group.count)), group.count == 1 ? "" : "s",
                     group.late_rank, readable_share(group.seconds_for_late_rank / group.seconds),
                     has_culprits ? "" : ", mostly " + describe(group.cause, survey.index),
                     sampled_excess(survey, group.late_rank));
}

std::string rebalancing_advice(const Survey& survey, const std::vector<int>& culprits, bool suggests_trace) {
  return fmt::format("Move work from {} to the others.{}{}", name_ranks(culprits),
                     suggests_trace ? " TAU_TRACE=1 shows between which lines the time goes." : "",
                     survey.samples.empty() ? " TAU_SAMPLING=1 names the slow functions." : "");
}

std::string advice_for(const Survey& survey, const WaitGroup& group, const std::vector<int>& culprits) {
  if (group.cause.in_mpi && !culprits.empty()) {
    return fmt::format("Start with what holds rank {} up; this wait follows from it.", group.late_rank);
  }
  if (group.kind == WaitKind::late_sender) {
    return "Send as soon as the data is ready, give the sender less to do first, or let the receiver compute "
           "between MPI_Irecv and MPI_Wait.";
  }
  if (group.kind == WaitKind::late_receiver) {
    return "Post the receive earlier with MPI_Irecv, or let the sender compute between MPI_Isend and "
           "MPI_Wait.";
  }
  if (!culprits.empty()) return rebalancing_advice(survey, culprits, group.kind == WaitKind::imbalance);
  return "The late rank changes, so even out each step's work, synchronize less often, or look for other "
         "processes on the nodes.";
}

FindingText words_for(const causes::Waiting& cause, const Finding& finding, const Survey& survey) {
  const WaitGroup& group = cause.group;
  const bool is_message = group.kind == WaitKind::late_sender || group.kind == WaitKind::late_receiver;
  return {is_message ? name_of(group.kind) : "imbalance",
          fmt::format("{} {}{} of the run in {}{} {}.", ranks_that(finding.ranks, "wait"),
                      finding.is_estimate ? "about " : "", share_lost(finding, survey),
                      survey.index.site(finding.site).where(),
                      cause.other_sites == 0 ? "" : " and " + counted(cause.other_sites, "other site"),
                      blame_for(cause, survey)),
          evidence_for(survey, group, !cause.culprits.empty()), advice_for(survey, group, cause.culprits)};
}

FindingText words_for(const causes::EarlyFinish& /*cause*/, const Finding& finding, const Survey& survey) {
  const Spread measured = survey.summary.measured();
  const int last = measured.rank_with_most;
  return {"imbalance",
          fmt::format("{} {} of the run in MPI_Finalize for rank {}, which is still at work.",
                      ranks_that(finding.ranks, "wait"), share_lost(finding, survey), last),
          fmt::format("{}. Rank {} gets there after {}, and the first rank after {}.{}",
                      total_over(finding.seconds, finding.ranks), last, readable_seconds(measured.most),
                      readable_seconds(measured.least), sampled_excess(survey, last)),
          rebalancing_advice(survey, {last}, false)};
}

// Causes in how the job was launched.

FindingText words_for(const causes::SharedCores& cause, const Finding& finding, const Survey& survey) {
  return {
      "shared_cores",
      fmt::format("{} up to {} of the run taking turns on shared cores.", ranks_that(finding.ranks, "spend"),
                  share_lost(finding, survey)),
      fmt::format(
          "On {}, {} may use only CPU{} {}{}. That costs up to {}.", cause.host, name_ranks(cause.ranks),
          cause.cpus == 1 ? "" : "s", cause.cpu_list,
          cause.crowded_hosts == 1 ? "" : "; ranks are crowded on " + counted(cause.crowded_hosts, "host"),
          total_over(finding.seconds, finding.ranks)),
      "Start no more ranks on a node than it has cores, and check the launcher's binding "
      "(mpirun --report-bindings, srun --cpu-bind=verbose)."};
}

}  // namespace

FindingText text_of(const Finding& finding, const Survey& survey) {
  return std::visit([&](const auto& cause) { return words_for(cause, finding, survey); }, finding.cause);
}

std::string verdict_text(const Report& report) {
  const JobSummary& summary = report.survey.summary;
  const std::size_t count = report.diagnosis.findings.size();
  switch (report.diagnosis.verdict) {
    case Verdict::has_findings:
      return counted(count, "finding") + (count == 1 ? "." : ", the costliest first.");
    case Verdict::incomplete: return "No findings in what was measured, but the run is incomplete.";
    case Verdict::has_blind_spot:
      return fmt::format("No verdict: {}.", sentence_for(blind_spots_of(summary).at(0)));
    case Verdict::too_short:
      return fmt::format("No findings, but a run of {} is too short to judge.",
                         readable_seconds(summary.measured().most));
    case Verdict::no_communication_seen: return "No verdict: no MPI calls that communicate were seen.";
    case Verdict::healthy: break;
  }
  return fmt::format("No findings: the run is healthy. No fault that we look for costs {} of it.",
                     readable_share(kLeastFindingShare));
}

}  // namespace taushim
