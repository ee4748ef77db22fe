#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "tools/report/findings/detectors.hpp"
#include "tools/report/wording.hpp"

// Faults in which some ranks idle because others are late.
namespace taushim {
namespace {

// "2.1 times as long", or nothing where a ratio would mislead.
std::string times_as_long(double late, double others) {
  if (others <= 0 || late < 1.05 * others || late > 50 * others) return "";
  return fmt::format("{:.1f} times as long", late / others);
}

double mean_compute(const Survey& survey, const std::vector<int>& ranks) {
  double sum = 0;
  for (const int rank : ranks) sum += survey.time_of(rank).compute();
  return sum / static_cast<double>(ranks.size());
}

// The ranks that hold the others up; empty if all take turns at it.
std::vector<int> culprits_of(const Survey& survey, const WaitGroup& group) {
  const double most = group.seconds * 2 / 3;
  if (group.seconds_for_late_rank < most) {
    const bool has_late_rank =
        std::binary_search(group.culprits.begin(), group.culprits.end(), group.late_rank);
    return has_late_rank && group.seconds_for_culprits >= most ? group.culprits : std::vector<int>();
  }
  // A wait is blamed on the very last rank, but others that compute nearly as long would take its place.
  const double late = survey.time_of(group.late_rank).compute();
  const double lead = late - mean_compute(survey, group.ranks);
  const bool explains_the_wait = lead > group.seconds_of_ranks / static_cast<double>(group.ranks.size()) / 2;
  std::vector<int> culprits;
  for (const RankTime& time : survey.ranks) {
    const bool is_alike = explains_the_wait && std::abs(time.compute() - late) < lead / 4 &&
                          !std::binary_search(group.ranks.begin(), group.ranks.end(), time.rank);
    if (is_alike || time.rank == group.late_rank) culprits.push_back(time.rank);
  }
  return culprits;
}

// Continues "rank 3"; empty if nothing is known.
std::string doings_of_late_rank(const Survey& survey, const WaitGroup& group) {
  const std::string activity = describe(group.cause, survey.index);
  if (group.cause.in_mpi) return "is itself held up " + activity;
  if (activity.empty()) {
    const std::string ratio =
        times_as_long(survey.time_of(group.late_rank).compute(), mean_compute(survey, group.ranks));
    return ratio.empty() ? "" : "computes " + ratio;
  }
  // While the late rank was busy and the others were not yet waiting, they were busy too.
  const std::string ratio = times_as_long(group.cause_seconds, group.cause_seconds - group.seconds_for_cause);
  return ratio.empty() ? "is still " + activity
                       : fmt::format("computes {}{}", ratio, activity.substr(activity.find(' ')));
}

std::string blame_for(const Survey& survey, const WaitGroup& group, const std::vector<int>& culprits) {
  if (culprits.empty()) return fmt::format("for one another, and most for rank {}", group.late_rank);
  const std::string doings = doings_of_late_rank(survey, group);
  if (doings.empty()) return "for " + name_ranks(culprits);
  return fmt::format("for {}, {} {}", name_ranks(culprits),
                     culprits.size() == 1 ? "which" : fmt::format("of which rank {}", group.late_rank),
                     doings);
}

std::string sampled_excess(const Survey& survey, int rank) {
  if (survey.slowest_rank_samples.empty() || rank != survey.summary.compute.rank_with_most) return "";
  const SampleContrast& most = survey.slowest_rank_samples.front();
  return fmt::format(" Samples show rank {} in {} for {}, and the others for {}.", rank, most.function,
                     readable_seconds(most.slowest), readable_seconds(most.others));
}

std::string evidence_for(const Survey& survey, const WaitGroup& group, bool has_culprits) {
  const std::string total = Inquiry::total(group.seconds, group.ranks);
  if (group.kind == WaitKind::imbalance) {
    return fmt::format("{}, by the profile. Rank {} spends {} outside MPI, and the mean is {}.{}", total,
                       group.late_rank, readable_seconds(survey.time_of(group.late_rank).compute()),
                       readable_seconds(survey.summary.compute.mean_of(survey.summary.ranks)),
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

void report_waiting(Inquiry& inquiry, const WaitGroup& group, std::size_t other_sites) {
  const Survey& survey = inquiry.survey;
  const bool is_estimate = group.kind == WaitKind::imbalance;
  const bool is_message = group.kind == WaitKind::late_sender || group.kind == WaitKind::late_receiver;
  const std::vector<int> culprits = culprits_of(survey, group);
  inquiry.findings.push_back(
      {.kind = is_message ? name_of(group.kind) : "imbalance",
       .text = fmt::format(
           "{} {}{} of the run in {}{} {}.", ranks_that(group.ranks, "wait"), is_estimate ? "about " : "",
           inquiry.share_of_run(group.seconds_of_ranks, group.ranks), survey.index.site(group.site).where(),
           other_sites == 0 ? "" : " and " + counted(other_sites, "other site"),
           blame_for(survey, group, culprits)),
       .evidence = evidence_for(survey, group, !culprits.empty()),
       .next_step = advice_for(survey, group, culprits),
       .seconds = group.seconds,
       .is_estimate = is_estimate,
       .ranks = group.ranks,
       .site = group.site,
       .late_rank = group.late_rank});
}

}  // namespace

void find_waiting(Inquiry& inquiry, const WaitStates& states) {
  std::vector<std::vector<const Wait*>> by_site(inquiry.unexplained.size());
  std::vector<double> seconds(by_site.size());
  for (const Wait& wait : states.waits) {
    // Another fault may have taken the site, and a site that is not measured has no entry.
    if (wait.site >= by_site.size() ||
        inquiry.unexplained[wait.site] <= inquiry.survey.sites[wait.site].totals.seconds.sum / 2)
      continue;
    by_site[wait.site].push_back(&wait);
    seconds[wait.site] += wait.seconds;
  }
  // One cause can be spread over many sites, none of which matters alone.
  std::vector<const Wait*> scattered;
  std::size_t scattered_sites = 0;
  double scattered_seconds = 0;
  for (std::size_t site = 0; site < by_site.size(); ++site) {
    inquiry.unexplained[site] -= seconds[site];
    if (inquiry.matters(seconds[site])) {
      report_waiting(inquiry, sum_waits(by_site[site]), 0);
    } else if (seconds[site] > 0) {
      scattered.insert(scattered.end(), by_site[site].begin(), by_site[site].end());
      ++scattered_sites;
      scattered_seconds += seconds[site];
    }
  }
  if (inquiry.matters(scattered_seconds)) report_waiting(inquiry, sum_waits(scattered), scattered_sites - 1);
}

void find_early_finishers(Inquiry& inquiry) {
  const Survey& survey = inquiry.survey;
  if (!survey.unfinished_ranks.empty()) return;
  const Spread& measured = survey.summary.measured;
  std::vector<double> idle(static_cast<std::size_t>(survey.ranks.back().rank) + 1);
  for (const RankTime& time : survey.ranks) idle[time.rank] = measured.most - time.measured;
  const double seconds = measured.most * measured.ranks - measured.sum;
  if (!inquiry.matters(seconds)) return;
  const auto [ranks, seconds_of_ranks] = worst_ranks(idle);
  const int last = measured.rank_with_most;
  inquiry.findings.push_back(
      {.kind = "imbalance",
       .text = fmt::format("{} {} of the run in MPI_Finalize for rank {}, which is still at work.",
                           ranks_that(ranks, "wait"), inquiry.share_of_run(seconds_of_ranks, ranks), last),
       .evidence = fmt::format("{}. Rank {} gets there after {}, and the first rank after {}.{}",
                               Inquiry::total(seconds, ranks), last, readable_seconds(measured.most),
                               readable_seconds(measured.least), sampled_excess(survey, last)),
       .next_step = rebalancing_advice(survey, {last}, false),
       .seconds = seconds,
       .ranks = ranks,
       .late_rank = last});
}

}  // namespace taushim
