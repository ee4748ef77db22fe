#include "tools/render/findings/finding_text.hpp"

#include "tools/analysis/devices/device_use.hpp"
#include "tools/analysis/survey/blind_spots.hpp"
#include "tools/analysis/verdict/thresholds.hpp"
#include "tools/render/findings/subject.hpp"
#include "tools/render/notes.hpp"

namespace taushim {
namespace {

std::string gain_text(const Finding& finding, const JobSummary& job) {
  if (!finding.remedy || finding.gain_limit <= 0) return {};
  const bool is_of_job = std::holds_alternative<causes::SlowStart>(finding.cause) && job.wall_seconds();
  const double gain = finding.gain.value_or(finding.gain_limit);
  std::string text = fmt::format("{} {} of the {}'s {}", finding.gain ? "about" : "up to",
                                 readable_seconds(gain), is_of_job ? "job" : "run",
                                 readable_seconds(is_of_job ? *job.wall_seconds() : job.measured().most));
  if (gain * job.ranks >= finding.seconds / 2) return text;
  return text +
         (finding.gain ? ", since the work itself stays" : ", since other ranks would then be the slowest");
}

std::string_view loss_in(WorkKind kind) {
  constexpr std::array<std::string_view, kWorkKinds> kNames = {"computing",
                                                               "computing",
                                                               "unoptimised code",
                                                               "unoptimised code",
                                                               "the reference BLAS",
                                                               "mpi4py",
                                                               "Python's own lines",
                                                               "imports",
                                                               "formatting",
                                                               "file calls",
                                                               "the kernel's work",
                                                               "the allocator",
                                                               "sleep",
                                                               "waiting for a device",
                                                               "waiting for a CPU"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string computing_text(const Diagnosis& diagnosis) {
  const double total = diagnosis.budget().total();
  const std::optional<Culprit>& hottest = diagnosis.hottest;
  return fmt::format(
      "{} of the time is the program's own optimised computing{}. The algorithm was not judged.",
      readable_share(diagnosis.own_computing / total),
      hottest ? fmt::format(", with {} in {}{}{}", readable_share(hottest->seconds / total),
                            hottest->place().caller.starts_with('[') ? "the unnamed code of " : "",
                            name_and_line(hottest->place()),
                            hottest->library.empty() ? "" : ", mostly in " + hottest->library)
              : "");
}

}  // namespace

FindingText text_of(const Finding& finding, const JobSummary& job, const Budget& budget) {
  const Subject subject{finding, job, budget.total()};
  FindingText words = std::visit([&](const auto& cause) { return words_for(cause, subject); }, finding.cause);
  words.gain = gain_text(finding, job);
  return words;
}

std::string_view name_of(Confidence confidence) {
  return std::array<std::string_view, 3>{"possible", "likely", "measured"}.at(
      static_cast<std::size_t>(confidence));
}

std::string_view name_of(Remedy remedy) {
  return std::array<std::string_view, 4>{"launch", "build", "input", "code"}.at(
      static_cast<std::size_t>(remedy));
}

std::string unexplained_text(const Diagnosis& diagnosis) {
  const Unexplained& rest = diagnosis.unexplained;
  const double total = diagnosis.budget().total();
  if (rest.total() <= (1 - thresholds::kHealthyShare) * total) return {};
  const bool is_traced =
      std::ranges::count(diagnosis.waits.sites, WaitSource::trace, &SiteWaits::source) != 0;
  return fmt::format(
      "{} of the time is unexplained: {} waiting, {} transfer, and {} in other small losses{}.{}",
      readable_share(rest.total() / total), readable_share(rest.waiting / total),
      readable_share(rest.transfer / total), readable_share(rest.other / total),
      rest.main_other ? fmt::format(", mostly {}", loss_in(*rest.main_other)) : "",
      rest.waiting > rest.total() / 2 && !is_traced ? " A run with TAU_TRACE=1 would show who waits for whom."
                                                    : "");
}

std::string budget_text(const Budget& budget) {
  const std::array<std::pair<double, std::string_view>, 7> parts = {
      {{budget.compute, "computing"},
       {budget.waiting, "waiting for other ranks"},
       {budget.transfer, "transfer"},
       {budget.file_io, "file I/O"},
       {budget.device_wait, "waiting for a device"},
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
      return counted(count, "finding") + (count == 1 ? "." : ", the most rewarding first.");
    case Verdict::unexplained:
      return fmt::format("No findings. {} {}", computing_text(diagnosis), unexplained_text(diagnosis));
    case Verdict::unsampled:
      return "No findings, but too little of the computing was sampled to judge it. A run with "
             "TAU_SAMPLING=1 would tell.";
    case Verdict::failed: return "No findings, but the job failed.";
    case Verdict::stalled: return "No findings: too little of the run came before it stopped advancing.";
    case Verdict::incomplete:
      return "No findings in what was measured, but the run is incomplete." +
             (diagnosis.hottest ? " " + computing_text(diagnosis) : "");
    case Verdict::uses_devices: {
      const double busy = busy_share_of(device_uses_of(summary));
      return std::isnan(busy) ? "No findings on the hosts. The job uses an accelerator whose work cannot be "
                                "seen, so it was not judged."
                              : fmt::format(
                                    "No findings on the hosts. The job's devices are busy for {} of the "
                                    "time; their kernels were not judged.",
                                    readable_share(busy));
    }
    case Verdict::has_blind_spot:
      return fmt::format("No verdict: {}.", sentence_for(blind_spots_of(summary).at(0)));
    case Verdict::too_short:
      return fmt::format("No findings, but a run of {} is too short to judge.",
                         readable_seconds(summary.measured().most));
    case Verdict::no_communication_seen: return "No verdict: no MPI calls that communicate were seen.";
    case Verdict::healthy: break;
  }
  return "No findings: the run is healthy. " + computing_text(diagnosis);
}

}  // namespace taushim
