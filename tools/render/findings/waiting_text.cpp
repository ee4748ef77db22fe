// The words for causes in which some ranks idle because others are late.
#include "tools/render/findings/subject.hpp"

namespace taushim {
namespace {

constexpr const char* kBalanceByInput =
    "If the program can balance its load or divide its domain in another way, set that in its input.";

std::string stretch_text(const std::optional<TracedRank>& traced) {
  return traced ? " " + between(traced->after, traced->before) : "";
}

std::string critical_text(const std::optional<TracedRank>& traced, const Subject& subject) {
  if (!traced || traced->critical_share <= 0) return "";
  return fmt::format(" The computing of rank {} is {} of the critical path.", *subject.finding.late_rank,
                     readable_share(traced->critical_share));
}

std::string mostly_in(const std::optional<Culprit>& culprit) {
  return culprit ? ", mostly in " + name_and_line(culprit->place()) : "";
}

std::string evidence_for(const Lateness& late, const Subject& subject) {
  const std::string samples =
      !late.culprit ? ""
                    : fmt::format(" Samples show it in {} for {}, and the others for {}.",
                                  brief_name(late.culprit->place()), readable_seconds(late.culprit->seconds),
                                  readable_seconds(late.culprit->others));
  return fmt::format("{}. On the way there rank {} works for {}, and the ranks that wait for {}.{}{}",
                     subject.amount(), *subject.finding.late_rank, readable_seconds(late.work),
                     readable_seconds(late.others_work), samples, critical_text(late.traced, subject));
}

std::string even_loads(const JobSummary& job) {
  return fmt::format("the busiest rank has {} outside MPI, and the mean is {}",
                     readable_seconds(job.compute().most),
                     readable_seconds(job.compute().mean_of(job.ranks)));
}

std::string_view text_for(causes::Imbalance::Sign sign) {
  using enum causes::Imbalance::Sign;
  switch (sign) {
    case more_memory: return " That rank also has more memory, which a slower core would not explain.";
    case steady_ratio: return " The ratio holds throughout the run, as a slower core's seldom does.";
    case totals_alone: return " A core that is slower all along would look the same.";
    default: return "";
  }
}

}  // namespace

FindingText words_for(const causes::IdleRanks& cause, const Subject& subject) {
  using Role = causes::IdleRanks::Role;
  const auto idle = static_cast<int>(subject.finding.ranks.size());
  const int ranks = subject.job.ranks;
  const std::string evidence = fmt::format("{}. {} for {} of the run.", subject.amount(),
                                           subject.ranks_that("work"), readable_share(cause.work_share));
  if (cause.role == Role::waits_for_other_job) {
    return {"idle_ranks",
            fmt::format("{} in {} for another job, which this one spawned or is connected to. {}",
                        subject.ranks_that("wait"), subject.site(), subject.cost()),
            evidence,
            "Read the other job's report, since that job sets the pace. Give it the cores that these ranks "
            "leave idle."};
  }
  if (cause.role == Role::manager) {
    return {"idle_ranks",
            fmt::format(
                "{} out tasks and {} little to do, as a manager has by design. That costs {} of {} cores.",
                subject.ranks_that("hand"), idle == 1 ? "has" : "have", idle, ranks),
            evidence,
            fmt::format(
                "Let a worker use that core too: {}. Moving work to the manager would hold up the workers.",
                subject.lines.ranks_beyond_cores(ranks + idle))};
  }
  return {"idle_ranks",
          fmt::format("{} in {} with nothing to do. {}", subject.ranks_that("wait"), subject.site(),
                      subject.cost()),
          evidence,
          fmt::format("Run with {}, which takes no longer; or choose an input and a number of ranks that "
                      "give every rank work.",
                      subject.lines.ranks(ranks - idle))};
}

FindingText words_for(const causes::ManagerBottleneck& cause, const Subject& subject) {
  const JobSummary& job = subject.job;
  const auto workers = static_cast<double>(subject.finding.ranks.size());
  const int fitting =
      1 + std::max(1, static_cast<int>(std::ceil(workers - subject.finding.seconds / job.measured().most)));
  return {
      "manager_bottleneck",
      fmt::format("{} in {} for rank {}, which hands out the tasks and cannot keep up{}. {}",
                  subject.ranks_that("wait"), subject.site(), *subject.finding.late_rank,
                  mostly_in(cause.culprit), subject.cost()),
      fmt::format("{}. Rank {} works for {} of the run, and the others send most of their messages to it.",
                  subject.amount(), *subject.finding.late_rank, readable_share(cause.work_share)),
      subject.advice(fmt::format("Make the tasks larger, if the input allows it. More workers gain nothing: "
                                 "{} takes about as long.",
                                 subject.lines.ranks(fitting)),
                     "move the manager's work to the workers, or hand out several tasks at a time.")};
}

FindingText words_for(const causes::BadOrder& cause, const Subject& subject) {
  const std::optional<int> late_rank = subject.finding.late_rank;
  const std::string_view verb = cause.waits_for_receiver ? "receives" : "sends";
  const std::string blame =
      cause.is_chain ? fmt::format("for one another, in a chain{}",
                                   late_rank ? fmt::format(" that begins at rank {}", *late_rank) : "")
      : late_rank    ? fmt::format("for rank {}, which computes{} before it {}", *late_rank,
                                   stretch_text(cause.traced), verb)
                     : fmt::format("for another rank, which {} late", verb);
  const std::string rest = cause.seconds_at_site > 0.99 * subject.finding.seconds
                               ? ""
                               : fmt::format(": {} there, and the rest where other ranks wait in turn",
                                             readable_total(cause.seconds_at_site));
  const std::string advice =
      cause.is_chain             ? subject.advice("",
                                                  "pass on smaller pieces sooner, so that the ranks of the chain "
                                                              "overlap. Filling and draining it always takes some time.")
      : cause.waits_for_receiver ? subject.advice("",
                                                  "post the receive before computing and test it meanwhile, "
                                                  "or let the sender compute between MPI_Isend and MPI_Wait.")
                                 : subject.advice("",
                                                  "send as soon as the data is ready, or let the receiver "
                                                  "compute between MPI_Irecv and MPI_Wait.");
  return {
      cause.waits_for_receiver ? "late_receiver" : "late_sender",
      fmt::format("{} in each step in {} {}. {}", subject.ranks_that("wait"), subject.site(), blame,
                  subject.cost()),
      fmt::format("{}{}. The order is at fault and not the loads: {}.{}", subject.amount(), rest,
                  even_loads(subject.job), critical_text(cause.traced, subject)),
      advice + (late_rank || !subject.finding.is_estimate ? "" : " TAU_TRACE=1 shows who waits for whom.")};
}

FindingText words_for(const causes::SerialPhase& cause, const Subject& subject) {
  const bool has_place = cause.culprit.has_value();
  return {
      "serial_phase",
      fmt::format("{} work{} alone{}{}, while {} wait{}{}. {}", capitalized(name_ranks(cause.ranks)),
                  cause.ranks.size() == 1 ? "s" : "",
                  has_place ? subject.in_place() : stretch_text(cause.traced),
                  cause.is_one_off ? "" : " in each step", name_ranks(subject.finding.ranks),
                  subject.finding.ranks.size() == 1 ? "s" : "", has_place ? "" : " in " + subject.site(),
                  subject.cost()),
      evidence_for(cause, subject),
      subject.advice(
          cause.is_one_off
              ? "If that part prepares input or results, do it in a serial job of its own, and keep its data "
                "in a binary format."
              : "More ranks do not shorten that part. If the input can make it rarer or parallel, set that.",
          "share that work among the ranks, or make it quicker.")};
}

FindingText words_for(const causes::Imbalance& cause, const Subject& subject) {
  constexpr double kNearlyAll = 50;
  const std::string doing = cause.ratio() > kNearlyAll
                                ? "has nearly all the work"
                                : fmt::format("computes {:.1f} times as long", cause.ratio());
  // Dividing the domain anew does not help if that work belongs to the rank, as output or remeshing may.
  const bool is_extra_task = cause.culprit && cause.culprit->others == 0 && cause.ratio() < kNearlyAll / 10;
  const std::string first =
      is_extra_task
          ? fmt::format("The others do not run {}, so make that work rarer or parallel, if the input can. ",
                        brief_name(cause.culprit->place()))
          : "";
  return {"imbalance",
          fmt::format(
              "{} in {} for {}, {} {}{}{}. {}", subject.ranks_that("wait"), subject.site(cause.other_sites),
              name_ranks(cause.ranks),
              cause.ranks.size() == 1 ? "which" : fmt::format("of which rank {}", *subject.finding.late_rank),
              doing, stretch_text(cause.traced), mostly_in(cause.culprit), subject.cost()),
          evidence_for(cause, subject).append(text_for(cause.sign)),
          subject.advice(first + kBalanceByInput,
                         fmt::format("move work from {} to the others.", name_ranks(cause.ranks)))};
}

FindingText words_for(const causes::UnevenGroups& cause, const Subject& subject) {
  return {
      "imbalance",
      fmt::format("{} in {} for {} ({}), which takes {:.1f} times as long as the rest{}. {}",
                  subject.ranks_that("wait"), subject.site(cause.other_sites), cause.name,
                  name_ranks(cause.ranks), std::min(cause.ratio(), 999.0), mostly_in(cause.culprit),
                  subject.cost()),
      evidence_for(cause, subject),
      fmt::format("Give {} a larger share of the ranks. By its work, that is about {} of the {}.", cause.name,
                  std::clamp(cause.fitting_ranks, 1, subject.job.ranks - 1), subject.job.ranks)};
}

FindingText words_for(const causes::SlowHost& cause, const Subject& subject) {
  std::string signs = " No other host has a late rank.";
  if (cause.has_same_profile) signs += " Samples show the same functions in the same shares there.";
  if (cause.megahertz)
    signs += fmt::format(" Its clock was {:.0f} MHz at the start, and the others' {:.0f} MHz.",
                         cause.megahertz->first, cause.megahertz->second);
  return {"slow_host",
          fmt::format("{} in {} for {}{}, where the same code takes {:.1f} times as long. {}",
                      subject.ranks_that("wait"), subject.site(cause.other_sites), name_ranks(cause.ranks),
                      subject.on_hosts(), std::min(cause.ratio(), 999.0), subject.cost()),
          evidence_for(cause, subject) + signs,
          fmt::format("Run without {}{}. If that helps, tell the administrators. If the same ranks are late "
                      "on other hosts, they have more work.",
                      subject.hosts(), subject.lines.without_hosts(subject.finding.hosts))};
}

FindingText words_for(const causes::MovingImbalance& cause, const Subject& subject) {
  return {"moving_imbalance",
          fmt::format("{} for {} in {}, and the late rank changes. {}", subject.ranks_that("wait"),
                      subject.finding.ranks.size() == 1 ? "others" : "one another",
                      subject.site(cause.other_sites), subject.cost()),
          fmt::format("{}. Over the whole run {}. It changes too fast or too much for the speed of a core.{}",
                      subject.amount(), even_loads(subject.job),
                      subject.finding.confidence == Confidence::possible
                          ? " Messages in a bad order at a shared line can look the same; `--table waits` of "
                            "a run with TAU_TRACE=1 shows who waits for whom."
                          : ""),
          subject.advice("If the program can rebalance as it runs, set that in its input.",
                         "even out the work of each step and not only the totals, or synchronize less often "
                         "so that delays cancel.")};
}

FindingText words_for(const causes::UnevenSpeed& cause, const Subject& subject) {
  if (cause.is_same_rank) {
    return {
        "uneven_speed",
        fmt::format(
            "Rank {} takes {:.1f} times as long as the others over the same code, and they wait for it. {}",
            cause.rank, cause.ratio, subject.cost()),
        fmt::format("{}. A slower core and more work of the same kind would both look so, and this run "
                    "cannot tell which it is.",
                    subject.amount()),
        fmt::format(
            "Change nothing yet. Run the job again: if rank {} is as late each time, it has more work.",
            cause.rank)};
  }
  return {"uneven_speed",
          fmt::format("Ranks run the same code at speeds that vary, and wait for whichever is slowest. {}",
                      subject.cost()),
          fmt::format("{}. The late rank changes only now and then, as when cores are shared or change their "
                      "clock rate. Nothing points at the code.",
                      subject.amount()),
          "Change nothing in the program or its input. This is usual on a shared or virtual machine."};
}

}  // namespace taushim
