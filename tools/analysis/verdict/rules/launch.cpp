// Faults in what the job was given, and in how it was started.
#include <algorithm>

#include "core/base/text.hpp"
#include "tools/analysis/survey/allocation.hpp"
#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

double number_at(const JobSummary& job, const std::string& key) {
  return positive_number(job.metadata_value(key)).value_or(0);
}

std::vector<int> all_ranks(const Inquiry& inquiry) {
  return inquiry.worst_ranks(ByRank(inquiry.job.facts.size(), 1));
}

// If the computing were divided among `factor` times as many cores, with nothing lost.
double gain_of_more_cores(const Inquiry& inquiry, double factor) {
  const ByRank saved = inquiry.for_each_rank([&](const RankFacts& rank) {
    return std::max(0.0, rank.work() - rank.blocked - rank.device_wait) * (1 - 1 / factor);
  });
  return inquiry.loads.gain(inquiry.loads.without(saved), inquiry.waiting());
}

}  // namespace

void rules::separate_jobs(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const int processes = integer_in(job.metadata_value("Launcher Processes")).value_or(0);
  if (job.world_size != 1 || processes <= 1) return;
  // Where the launcher is the MPI's own, the script that it started must have run this job itself.
  const bool is_open_mpi = job.metadata_value("MPI Library Version").starts_with("Open MPI");
  const std::string_view launcher = job.metadata_value("Launcher");
  const bool is_foreign = launcher == (is_open_mpi ? "Hydra" : "Open MPI");
  inquiry.findings.push_back({.cause = causes::SeparateJobs{processes},
                              .confidence = is_foreign ? Confidence::measured : Confidence::likely,
                              .remedy = Remedy::launch,
                              .gain_limit = job.measured().most * (1 - 1.0 / processes),
                              .ranks = all_ranks(inquiry)});
}

void rules::slow_start(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const ByRank imports = inquiry.seconds_of({WorkKind::imports});
  causes::SlowStart cause{job.spread_of(metrics::kBeforeInit.seconds).most, 0,
                          imports[index_of_most(imports)]};
  // Ranks wait in MPI_Init for the last one to get there.
  const double until_run = job.spread_of(metrics::kUntilRunSeconds).most;
  cause.in_init = std::max(0.0, until_run - cause.before_init);
  const double seconds = until_run + cause.importing;
  if (seconds < std::max(thresholds::kSlowStartSeconds,
                         thresholds::kSlowStartShare * job.wall_seconds().value_or(job.measured().most)))
    return;
  for (const auto& [name, sum] : names_in(job, {WorkKind::imports}))
    cause.compiling += name == "compiling" ? sum / job.ranks : 0;

  Finding* finding = inquiry.claim_delay({WorkKind::imports}, imports, 0);
  if (finding == nullptr)
    finding = &inquiry.findings.emplace_back(Finding{.confidence = Confidence::measured});
  finding->cause = cause;
  finding->remedy = job.metadata_value("Script").empty() && cause.before_init > cause.in_init
                        ? Remedy::code
                        : Remedy::launch;
  finding->seconds += job.spread_of(metrics::kUntilRunSeconds).sum;
  finding->gain_limit += until_run;
  finding->ranks = all_ranks(inquiry);
  if (cause.importing > until_run) Inquiry::locate(*finding, culprit_of(job, {WorkKind::imports}));
}

void rules::unused_cpus(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  // Other jobs of the launch may use the CPUs. A job with GPUs is given CPUs whether it wants them or not.
  if (job.ranks != job.world_size || meets_other_jobs(job) ||
      number_at(job, "Launcher Processes") > job.world_size || number_at(job, "Allocated GPUs") > 0)
    return;
  // Few codes gain from a core's second hardware thread.
  const double cores = allocated_cpus(job).value_or(0) / threads_per_core(job);
  const double threads = sum_of(inquiry.for_each_rank([](const RankFacts& rank) { return rank.threads; }));
  if (threads > thresholds::kUsedCpuShare * cores || cores - threads < 1) return;
  const double memory = number_at(job, "Allocated Memory Bytes");
  const bool fills_memory =
      memory > 0 && job.spread_of(metrics::kPeakMemoryBytes).sum > thresholds::kUsedMemoryShare * memory;
  const double of_step = number_at(job, "Step CPUs") / threads_per_core(job);
  const bool is_partial_step = of_step > 0 && of_step <= thresholds::kUsedCpuShare * cores;
  inquiry.findings.push_back(
      {.cause = causes::UnusedCpus{std::floor(cores), threads, fills_memory, is_partial_step},
       .confidence = fills_memory || is_partial_step ? Confidence::possible : Confidence::likely,
       .remedy = Remedy::launch,
       .gain_limit = gain_of_more_cores(inquiry, cores / threads),
       .ranks = all_ranks(inquiry)});
}

}  // namespace taushim
