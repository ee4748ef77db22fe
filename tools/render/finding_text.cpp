#include "tools/render/finding_text.hpp"

#include "core/base/text.hpp"
#include "tools/analysis/survey/blind_spots.hpp"
#include "tools/render/notes.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim {
namespace {

// A finding, with the phrases that the texts of all causes share.
struct Subject {
  const Finding& finding;
  const JobSummary& job;
  double total;

  // "Ranks 0-2 wait" or "Rank 0 waits".
  [[nodiscard]] std::string ranks_that(std::string_view verb) const {
    return fmt::format("{} {}{}", capitalized(name_ranks(finding.ranks)), verb,
                       finding.ranks.size() == 1 ? "s" : "");
  }
  // The sentence that ends a finding's text.
  [[nodiscard]] std::string cost() const {
    const std::string since =
        finding.began ? fmt::format(", from {} into the run", readable_seconds(*finding.began)) : "";
    return fmt::format("That takes {}{} of all ranks' time{}.", finding.is_estimate ? "about " : "",
                       readable_share(finding.seconds / total), since);
  }
  // "1.20 s of 4.00 s"
  [[nodiscard]] std::string amount() const {
    return fmt::format("{} of {}", readable_total(finding.seconds), readable_total(total));
  }
  // The same, and how much of it is the cause itself and not the waiting that it causes.
  [[nodiscard]] std::string amount(double own, std::string_view what) const {
    if (own > 0.99 * finding.seconds) return fmt::format("{} {}", amount(), what);
    return fmt::format("{}: {} {}, and {} waiting for that", amount(), readable_total(own), what,
                       readable_total(finding.seconds - own));
  }
  [[nodiscard]] std::string site(std::size_t other_sites = 0) const {
    return finding.site.where() + (other_sites == 0 ? "" : " and " + counted(other_sites, "other site"));
  }
  [[nodiscard]] std::string others_wait() const { return finding.late_rank ? " while the others wait" : ""; }
  [[nodiscard]] std::string hosts() const {
    constexpr std::size_t kMostNames = 3;
    const auto& all = finding.hosts;
    const std::string names = fmt::to_string(fmt::join(first_of(all, kMostNames), ", "));
    return all.size() <= kMostNames
               ? names
               : fmt::format("{} and {}", names, counted(all.size() - kMostNames, "more host"));
  }
  [[nodiscard]] std::string on_hosts() const { return finding.hosts.empty() ? "" : " on " + hosts(); }
  [[nodiscard]] std::string even_loads() const {
    return fmt::format("loads are even, with {} outside MPI on the busiest rank and a mean of {}",
                       readable_seconds(job.compute().most),
                       readable_seconds(job.compute().mean_of(job.ranks)));
  }
};

std::string name_and_line(const Place& place) { return place.line != 0 ? place.brief() : place.function(); }

std::string stretch_text(const std::optional<Stretch>& stretch) {
  return stretch ? " " + between(stretch->after, stretch->before) : "";
}

// Causes that are blamed on a set of sites.

std::string time_spent(const SiteCosts& costs, const Subject& subject, std::string_view doing) {
  return fmt::format("{} time {}{}, {}in {}. {}", subject.ranks_that("spend"), doing,
                     costs.seconds < subject.finding.seconds ? subject.others_wait() : "",
                     costs.is_spread ? "most of all " : "", subject.site(), subject.cost());
}

std::string calls_in(const SiteCosts& costs, const Subject& subject) {
  return subject.amount(costs.seconds,
                        fmt::format("in {} calls at {}", readable_count(static_cast<double>(costs.calls)),
                                    counted(costs.sites, "site")));
}

FindingText words_for(const causes::Polling& cause, const Subject& subject) {
  const std::optional<int> late_rank = subject.finding.late_rank;
  return {"polling", time_spent(cause.costs, subject, "polling for what has not come"),
          fmt::format("{}, of which {} found nothing.{}", calls_in(cause.costs, subject),
                      readable_count(static_cast<double>(cause.costs.failed_polls)),
                      late_rank ? fmt::format(" Rank {} is the busiest meanwhile.", *late_rank) : ""),
          "Do useful work between polls, or give these ranks work from those that they wait for. Blocking in "
          "MPI_Wait or "
          "MPI_Probe alone frees the CPU, and gains no time."};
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

FindingText words_for(const causes::SlowIo& cause, const Subject& subject) {
  const SiteCosts& costs = cause.costs;
  std::string evidence = calls_in(costs, subject) + ".";
  if (costs.bytes > 0) {
    evidence += fmt::format(" They move {} in pieces of {} at {}/s a rank.",
                            readable_bytes(whole_number(costs.bytes)),
                            readable_bytes(whole_number(cause.piece_bytes)),
                            readable_bytes(whole_number(costs.bytes / costs.seconds)));
  }
  return {"slow_io", time_spent(costs, subject, "on file I/O"), evidence, io_advice(cause.access)};
}

FindingText words_for(const causes::TinyMessages& cause, const Subject& subject) {
  return {
      "tiny_messages",
      time_spent(cause.costs, subject,
                 "on a flood of messages of " + readable_bytes(whole_number(cause.message_bytes))),
      fmt::format("{}. A call takes {}, which is latency and not bandwidth.", calls_in(cause.costs, subject),
                  readable_seconds(cause.costs.seconds / static_cast<double>(cause.costs.calls))),
      cause.is_collective
          ? "Combine the values of several calls into one, or make the call less often."
          : "Pack what goes to one rank into one message, with a buffer or a derived datatype."};
}

FindingText words_for(const causes::Communication& cause, const Subject& subject) {
  return {
      "communication",
      time_spent(cause.costs, subject,
                 cause.follows_other_findings ? "on other communication" : "communicating"),
      fmt::format(
          "{}; there a call takes {}{}.", calls_in(cause.costs, subject),
          readable_seconds(cause.seconds_per_call),
          cause.bytes_per_call < 1 ? "" : " for " + readable_bytes(whole_number(cause.bytes_per_call))),
      std::string("Give each rank more work, send less, or overlap the transfers with computing.") +
          (subject.finding.is_estimate
               ? " A short wait before each transfer would look the same; TAU_TRACE=1 tells the two apart."
               : "")};
}

// Causes in which some ranks idle because others are late.

FindingText words_for_slow_host(const causes::Imbalance& cause, const Subject& subject) {
  std::string signs;
  if (cause.megahertz)
    signs += fmt::format(" The clock there is {:.0f} MHz, and elsewhere {:.0f} MHz.", cause.megahertz->first,
                         cause.megahertz->second);
  if (cause.has_same_profile) signs += " Samples show the same functions in the same shares there.";
  return {
      "slow_host",
      fmt::format("{} in {} for {}{}, where the same work takes {:.1f} times as long. {}",
                  subject.ranks_that("wait"), subject.site(cause.other_sites), name_ranks(cause.late_ranks),
                  subject.on_hosts(), cause.late_work / cause.others_work, subject.cost()),
      fmt::format(
          "{}. Rank {} works for {}, and the ranks that wait for {}. No other host has a late rank.{}",
          subject.amount(), *subject.finding.late_rank, readable_seconds(cause.late_work),
          readable_seconds(cause.others_work), signs),
      fmt::format("Run without {}, and tell the administrators.{}", subject.hosts(),
                  cause.megahertz ? ""
                                  : " More work of the same kind would look alike: if the same ranks are "
                                    "late on other hosts, move work instead.")};
}

FindingText words_for(const causes::Imbalance& cause, const Subject& subject) {
  const double ratio = cause.late_work / std::max(cause.others_work, 1e-12);
  if (cause.is_slow_host) return words_for_slow_host(cause, subject);
  const int late_rank = *subject.finding.late_rank;
  std::string doing = ratio > 50 ? "has nearly all the work"
                                 : fmt::format("{} {:.1f} times as long",
                                               cause.is_mostly_asleep ? "takes" : "computes", ratio);
  doing += stretch_text(cause.stretch);
  if (cause.extra) doing += ", mostly in " + name_and_line(cause.extra->place);
  const std::string samples =
      !cause.extra ? ""
                   : fmt::format(" Samples show it in {} for {}, and the others for {}.",
                                 cause.extra->place.function(), readable_seconds(cause.extra->seconds),
                                 readable_seconds(cause.extra->others));
  return {"imbalance",
          fmt::format("{} in {} for {}, {} {}. {}", subject.ranks_that("wait"),
                      subject.site(cause.other_sites), name_ranks(cause.late_ranks),
                      cause.late_ranks.size() == 1 ? "which" : fmt::format("of which rank {}", late_rank),
                      doing, subject.cost()),
          fmt::format("{}. Rank {} works for {}{}, and the ranks that wait for {}.{}", subject.amount(),
                      late_rank, readable_seconds(cause.late_work),
                      cause.is_mostly_asleep ? ", mostly asleep or blocked" : "",
                      readable_seconds(cause.others_work), samples),
          fmt::format("Move work from {} to the others.", name_ranks(cause.late_ranks))};
}

FindingText words_for(const causes::BadOrder& cause, const Subject& subject) {
  const std::optional<int> late_rank = subject.finding.late_rank;
  const std::string_view verb = cause.waits_for_receiver ? "receives" : "sends";
  const std::string blame = !late_rank
                                ? fmt::format("for another rank, which {} late", verb)
                                : fmt::format("for {}rank {}, which computes{} before it {}",
                                              cause.is_chain ? "one another, in a chain that begins at " : "",
                                              *late_rank, stretch_text(cause.stretch), verb);
  const std::string rest = cause.seconds_at_site > 0.99 * subject.finding.seconds
                               ? ""
                               : fmt::format(": {} there, and the rest where other ranks wait in turn",
                                             readable_total(cause.seconds_at_site));
  return {cause.waits_for_receiver ? "late_receiver" : "late_sender",
          fmt::format("{} every time in {} {}. {}", subject.ranks_that("wait"), subject.site(), blame,
                      subject.cost()),
          fmt::format("{}{}. The order is at fault, since {}.", subject.amount(), rest, subject.even_loads()),
          std::string(cause.waits_for_receiver ? "Post the receive before computing and test it meanwhile, "
                                                 "or let the sender compute between MPI_Isend and MPI_Wait."
                                               : "Send as soon as the data is ready, or let the receiver "
                                                 "compute between MPI_Irecv and MPI_Wait.") +
              (late_rank ? "" : " TAU_TRACE=1 shows who waits for whom.")};
}

FindingText words_for(const causes::MovingImbalance& cause, const Subject& subject) {
  return {"moving_imbalance",
          fmt::format("{} for one another in {}, and the late rank changes. {}", subject.ranks_that("wait"),
                      subject.site(cause.other_sites), subject.cost()),
          fmt::format("{}. Over the whole run {}.", subject.amount(), subject.even_loads()),
          std::string("Even out the work of each step and not only the totals, or synchronize less often so "
                      "that delays cancel.") +
              (cause.is_collective || !subject.finding.is_estimate
                   ? ""
                   : " Messages in a bad order at a shared line can look the same; TAU_TRACE=1 shows who "
                     "waits for whom.")};
}

// Causes outside MPI.

FindingText words_for(const causes::FileIo& cause, const Subject& subject) {
  const bool writes = cause.bytes_written >= cause.bytes_read;
  const double bytes = cause.bytes_read + cause.bytes_written;
  const std::string_view first = cause.files.empty() ? std::string_view() : cause.files[0].path;
  // A name in parentheses is a standard stream.
  const std::string files(first.empty() || first == format::kCallsOnNames ? "files"
                          : first.starts_with('(')                        ? first.substr(1, first.size() - 2)
                                                                          : first);
  // Below this, a call's fixed cost outweighs that of its bytes.
  constexpr double kSmallBytes = 64 << 10;
  const double calls = cause.opens + cause.name_calls;
  if (calls >= 1000 && bytes < calls * kSmallBytes) {
    const Place& there = subject.finding.site.place;
    return {"file_io",
            fmt::format("{} time on opening and looking up files{}{}. {}", subject.ranks_that("spend"),
                        there.caller.empty() ? "" : " in " + name_and_line(there), subject.others_wait(),
                        subject.cost()),
            fmt::format("{}. There are {}.", subject.amount(cause.own_seconds, "in file calls outside MPI"),
                        opens_and_names(cause.opens, cause.files_opened, cause.name_calls)),
            "Use fewer and larger files, keep them open, and look each name up only once."};
  }
  const bool has_others =
      files != "files" && cause.file_count > 1 && cause.files[0].seconds < 0.9 * cause.own_seconds;
  const Place& place = subject.finding.site.place;
  return {
      "file_io",
      fmt::format("{} {}{}{}{}. {}", subject.ranks_that(writes ? "write" : "read"), files,
                  has_others ? " and other files" : "",
                  place.caller.empty() ? "" : " in " + name_and_line(place), subject.others_wait(),
                  subject.cost()),
      fmt::format("{}. {} are written and {} read, at {}/s a rank.",
                  subject.amount(cause.own_seconds, "in file calls outside MPI"),
                  readable_bytes(whole_number(cause.bytes_written)),
                  readable_bytes(whole_number(cause.bytes_read)),
                  readable_bytes(whole_number(bytes / cause.own_seconds))),
      fmt::format("{}{}",
                  writes ? "Write and sync less often, in larger pieces and in binary, or to faster storage."
                         : "Read the data once, in larger pieces, or from faster storage.",
                  subject.finding.late_rank
                      ? " Or let all ranks share the work, or a thread do it in the background."
                      : "")};
}

FindingText words_for(const causes::SharedCores& cause, const Subject& subject) {
  const std::string threads =
      cause.threads == cause.ranks.size() ? "" : fmt::format(", with {} compute threads,", cause.threads);
  return {"shared_cores",
          fmt::format("{} turns on shared cores{}. {}", subject.ranks_that("take"), subject.on_hosts(),
                      subject.cost()),
          fmt::format("On {}, {}{} may use only CPU{} {}{}. {}.", cause.host, name_ranks(cause.ranks),
                      threads, cause.cpus == 1 ? "" : "s", cause.cpu_list,
                      cause.crowded_hosts == 1 ? "" : "; it is so on " + counted(cause.crowded_hosts, "host"),
                      subject.amount(cause.own_seconds, "without a CPU")),
          cause.fitting_threads
              ? fmt::format("Run with OMP_NUM_THREADS={}, or give each rank a core for each of its threads.",
                            *cause.fitting_threads)
          : !threads.empty() ? "Give each rank a core for each of its threads (mpirun --map-by slot:PE=N, "
                               "srun --cpus-per-task=N)."
                             : "Start no more ranks on a node than it has cores, and check the launcher's "
                               "binding (mpirun --report-bindings, srun --cpu-bind=verbose)."};
}

FindingText words_for(const causes::CpuContention& cause, const Subject& subject) {
  if (cause.launcher_seconds > 0) {
    return {"cpu_contention",
            fmt::format("{} for a CPU{} that the job's own launcher is using. {}", subject.ranks_that("wait"),
                        subject.on_hosts(), subject.cost()),
            fmt::format("{}. The launcher, which forwards the ranks' output, ran for {}.",
                        subject.amount(cause.own_seconds, "ready to run without a CPU"),
                        readable_seconds(cause.launcher_seconds)),
            "Print less, or let each rank write its output to a file."};
  }
  return {"cpu_contention",
          fmt::format("{} for a CPU{} that something outside the job is using. {}",
                      subject.ranks_that("wait"), subject.on_hosts(), subject.cost()),
          fmt::format("{}. The job's own placement leaves each thread a CPU; rank {} loses most, on CPU {}.",
                      subject.amount(cause.own_seconds, "ready to run without a CPU"), cause.worst_rank,
                      cause.cpu_list),
          fmt::format("Look for other processes or a CPU quota{}, or ask for whole nodes (srun --exclusive). "
                      "Moving work would not help.",
                      subject.on_hosts())};
}

FindingText words_for(const causes::IdleThreads& cause, const Subject& subject) {
  const Place& place = subject.finding.site.place;
  const std::string why = place.caller.empty() ? ""
                          : cause.is_serial ? " while the main thread works alone in " + name_and_line(place)
                                            : " for a slower thread in " + name_and_line(place);
  return {
      "idle_threads",
      fmt::format("Threads of {} stand idle{}. {}", name_ranks(subject.finding.ranks), why, subject.cost()),
      fmt::format("{}. The {} threads of rank {} work for {} of their time outside MPI.", subject.amount(),
                  cause.threads, cause.rank, readable_share(cause.efficiency)),
      place.caller.empty() ? "Make the serial parts parallel, or even out the threads' work; samples would "
                             "tell which. Or use more ranks with fewer threads each."
      : cause.is_serial    ? "Make that part parallel, or use more ranks with fewer threads each."
                           : "Even out the threads' work, as with schedule(dynamic), or use more ranks with "
                             "fewer threads each."};
}

FindingText words_for(const causes::GrowingMemory& cause, const Subject& subject) {
  const std::string left = cause.limit == 0 ? ""
                                            : fmt::format(" At this rate the limit of {} is reached in {}.",
                                                          readable_bytes(whole_number(cause.limit)),
                                                          readable_total(cause.seconds_left));
  return {"memory_growth",
          fmt::format("The memory of {} grows steadily to the end of the run.{}",
                      name_ranks(subject.finding.ranks), left),
          fmt::format("Rank {} goes from {} to {}, at {}/s.", cause.rank,
                      readable_bytes(whole_number(cause.growth.first_bytes)),
                      readable_bytes(whole_number(cause.bytes)),
                      readable_bytes(whole_number(cause.growth.bytes_per_second))),
          "Look for what each step allocates and never frees, requests, datatypes and communicators too. A "
          "heap profiler names the line."};
}

// For these causes, how much of the time a fix can recover depends on the program.
bool has_gain_at_most(const Cause& cause) {
  return std::holds_alternative<causes::Communication>(cause) ||
         std::holds_alternative<causes::Polling>(cause) || std::holds_alternative<causes::BadOrder>(cause) ||
         std::holds_alternative<causes::IdleThreads>(cause);
}

}  // namespace

FindingText text_of(const Finding& finding, const JobSummary& job, const Budget& budget) {
  const Subject subject{finding, job, budget.total()};
  FindingText words = std::visit([&](const auto& cause) { return words_for(cause, subject); }, finding.cause);
  if (finding.seconds > 0) {
    words.gain = fmt::format("{} {} of the run's {}", has_gain_at_most(finding.cause) ? "up to" : "about",
                             readable_seconds(finding.gain_seconds), readable_seconds(job.measured().most));
  }
  return words;
}

std::string budget_text(const Budget& budget) {
  const std::array<std::pair<double, std::string_view>, 6> parts = {
      {{budget.compute, "computing"},
       {budget.waiting, "waiting for other ranks"},
       {budget.transfer, "transfer"},
       {budget.file_io, "file I/O"},
       {budget.cpu_wait, "waiting for a CPU"},
       {budget.blocked, "otherwise blocked"}}};
  std::vector<std::string> shown;
  for (const auto& [seconds, name] : parts) {
    if (seconds > 0 && seconds >= budget.total() / 2000)
      shown.push_back(fmt::format("{:.1f}% {}", 100 * seconds / budget.total(), name));
  }
  return shown.empty() ? "none" : fmt::to_string(fmt::join(shown, ", "));
}

std::string verdict_text(const Diagnosis& diagnosis, const JobSummary& summary) {
  const std::size_t count = diagnosis.findings.size();
  switch (diagnosis.verdict) {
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
