// The words for faults in what the job was given, and in how it was started.
#include "tools/render/findings/subject.hpp"

namespace taushim {
namespace {

std::string advice_on_imports(const causes::SlowStart& cause, const Subject& subject) {
  std::vector<std::string> settings;
  for (const char* name : {"PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"}) {
    if (!subject.job.metadata_value(name).empty()) settings.emplace_back(name);
  }
  const std::string cache =
      !settings.empty()
          ? fmt::format("Let Python keep its compiled modules: run without {}.", fmt::join(settings, " and "))
      : cause.compiling > cause.importing / 4
          ? "Let Python keep its compiled modules: set PYTHONPYCACHEPREFIX to a folder that it can write."
          : "If the packages lie on a shared file system, copy them to the nodes' own disks or use a "
            "container image.";
  return subject.advice(cache, "import only what is used; `python -X importtime` lists the costs.");
}

}  // namespace

FindingText words_for(const causes::SeparateJobs& cause, const Subject& subject) {
  const bool is_sure = subject.finding.confidence == Confidence::measured;
  return {"separate_jobs",
          fmt::format("The launcher started {} processes, but this one became a job of one rank. So each of "
                      "them does the whole work alone.",
                      cause.processes),
          fmt::format(
              "MPI_COMM_WORLD has 1 rank. The program uses {}, and the launcher is {}.", subject.lines.mpi(),
              subject.job.metadata_value("Launcher") == "Open MPI" ? "Open MPI's"
                                                                   : subject.job.metadata_value("Launcher")),
          fmt::format("{} the job with {}.",
                      is_sure ? "Start" : "Unless the processes are meant to be separate, start",
                      subject.lines.own_launcher())};
}

FindingText words_for(const causes::UnusedCpus& cause, const Subject& subject) {
  const int ranks = subject.job.ranks;
  const auto fitting = static_cast<int>(cause.cores / cause.threads * ranks);
  return {
      "unused_cpus",
      cause.is_partial_step ? fmt::format("This step uses {:.0f} of the {:.0f} cores of its batch job. Other "
                                          "steps may have used the rest.",
                                          cause.threads, cause.cores)
                            : fmt::format("The job uses {:.0f} of the {:.0f} cores that it was given.",
                                          cause.threads, cause.cores),
      fmt::format(
          "It has {} with {} in all.{}", counted(static_cast<std::uint64_t>(ranks), "rank"),
          counted(whole_number(cause.threads), "compute thread"),
          cause.fills_memory
              ? " It uses most of its memory, so it may need the cores for the memory that comes with them."
              : ""),
      fmt::format("Run with {}, or ask for only {}. If other steps of the batch job use those cores "
                  "meanwhile, nothing is lost.",
                  subject.lines.ranks(fitting), counted(whole_number(cause.threads), "core"))};
}

FindingText words_for(const causes::SlowStart& cause, const Subject& subject) {
  const JobSummary& job = subject.job;
  const bool is_python = !job.metadata_value("Script").empty();
  const bool is_in_init = cause.in_init > std::max(cause.before_init, cause.importing);
  const std::string what = is_in_init                            ? "in MPI_Init"
                           : cause.importing > cause.before_init ? "in Python's imports" + subject.in_place()
                           : is_python ? "before MPI_Init, which in Python usually means imports"
                                       : "before MPI_Init";
  const auto mean = [&](const Metric& metric) { return job.spread_of(metric).mean_of(job.ranks); };
  std::string evidence = fmt::format(
      "{} pass before MPI_Init, in which a rank uses {} of CPU time and reads or writes {}. MPI_Init takes "
      "{}.",
      readable_seconds(cause.before_init), readable_seconds(mean(metrics::kBeforeInit.cpu_seconds)),
      readable_value(Unit::bytes, mean(metrics::kBeforeInit.io_bytes)), readable_seconds(cause.in_init));
  if (cause.importing > 0)
    evidence += fmt::format(" Imports after it take {}{}.", readable_seconds(cause.importing),
                            cause.compiling > 0 ? fmt::format(", {} of that to compile their sources",
                                                              readable_seconds(cause.compiling))
                                                : "");
  return {"slow_start",
          fmt::format("The job takes {} of its {} to start, mostly {}.",
                      readable_seconds(cause.before_init + cause.in_init + cause.importing),
                      readable_seconds(job.wall_seconds().value_or(job.measured().most)), what),
          evidence,
          is_in_init ? "Do more work in each launch. If small jobs start this slowly too, tell the "
                       "administrators: MPI may be probing devices or names that do not answer."
          : is_python
              ? advice_on_imports(cause, subject)
              : subject.advice("If the program or its libraries lie on a slow file system, copy them to the "
                               "nodes' own disks.",
                               "call MPI_Init first, and this report will show where that time goes.")};
}

FindingText words_for(const causes::SharedCores& cause, const Subject& subject) {
  const bool has_threads = cause.threads != cause.ranks.size();
  const std::size_t each = (cause.threads + cause.ranks.size() - 1) / cause.ranks.size();
  const double host_cpus = subject.job.spread_of(metrics::kHostCpus).most;
  return {
      "shared_cores",
      fmt::format("{} turns on shared cores{}. {}",
                  has_threads ? "Threads of " + name_ranks(subject.finding.ranks) + " take"
                              : subject.ranks_that("take"),
                  subject.on_hosts(), subject.cost()),
      fmt::format("On {}, {}{} may use only CPU{} {}{}. {}.", cause.host, name_ranks(cause.ranks),
                  has_threads ? fmt::format(", with {} compute threads,", cause.threads) : "",
                  cause.cpus == 1 ? "" : "s", cause.cpu_list,
                  cause.crowded_hosts == 1 ? "" : "; it is so on " + counted(cause.crowded_hosts, "host"),
                  subject.amount(cause.own_seconds, "without a CPU")),
      cause.fitting_threads ? fmt::format("Run with {}, or give each rank a core for each of its threads.",
                                          subject.lines.threads(*cause.fitting_threads))
      : has_threads         ? fmt::format("Give each rank a core for each of its threads: {}.",
                                          subject.lines.cores_for_each_rank(each))
      : host_cpus > 0 && static_cast<double>(cause.threads) > host_cpus
          ? fmt::format("Start no more ranks on a host than its {:.0f} CPUs, or ask for more hosts.",
                        host_cpus)
          : fmt::format(
                "Give each rank a core of its own: use {}, and remove any other binding, such as taskset's.",
                subject.lines.bind_to_cores())};
}

FindingText words_for(const causes::SpinningThreads& cause, const Subject& subject) {
  return {
      "shared_cores",
      fmt::format("{} for a CPU{} that a thread of the job is using, though it does not compute. {}",
                  subject.ranks_that("wait"), subject.on_hosts(), subject.cost()),
      fmt::format("{}. Rank {} loses most, on CPU {}, of which the job itself uses {}. MPI's progress thread "
                  "spins, and so does any thread that waits in MPI.",
                  subject.amount(cause.own_seconds, "ready to run without a CPU"), cause.worst_rank,
                  cause.cpu_list, readable_share(cause.share_used)),
      fmt::format("Give each rank one more core: {}.{}",
                  subject.lines.cores_for_each_rank(cause.compute_threads + 1),
                  subject.lines.less_spinning())};
}

FindingText words_for(const causes::CpuContention& cause, const Subject& subject) {
  const std::string amount = subject.amount(cause.own_seconds, "ready to run without a CPU");
  if (cause.launcher_seconds > 0) {
    return {"cpu_contention",
            fmt::format("{} for a CPU{} that the job's own launcher is using. {}", subject.ranks_that("wait"),
                        subject.on_hosts(), subject.cost()),
            fmt::format("{}. The launcher, which forwards the ranks' output, ran for {}.", amount,
                        readable_seconds(cause.launcher_seconds)),
            "Print less, or let each rank write its output to a file."};
  }
  return {
      "cpu_contention",
      fmt::format("{} for a CPU{} that something outside the job is using. {}", subject.ranks_that("wait"),
                  subject.on_hosts(), subject.cost()),
      fmt::format("{}. The job's own placement leaves each thread a CPU; rank {} loses most, on CPU {}.",
                  amount, cause.worst_rank, cause.cpu_list),
      fmt::format(
          "Look for other processes or a CPU quota{}, or ask for whole nodes{}. Moving work would not help.",
          subject.on_hosts(), subject.lines.whole_nodes())};
}

}  // namespace taushim
