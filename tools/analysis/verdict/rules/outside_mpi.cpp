// Causes that the tree of causes shows directly.
#include <algorithm>

#include "tools/analysis/verdict/rules/rules.hpp"

namespace taushim {
namespace {

OwnTime own_time_of(const Inquiry& inquiry, Kinds kinds) {
  return {sum_of(inquiry.seconds_of(kinds)), names_in(inquiry.job, kinds)};
}

void unoptimised_code(Inquiry& inquiry) {
  const Kinds kinds = {WorkKind::unoptimised, WorkKind::looks_unoptimised};
  const OwnTime recorded = own_time_of(inquiry, {WorkKind::unoptimised});
  const causes::UnoptimisedCode cause{recorded, recorded.seconds > sum_of(inquiry.seconds_of(kinds)) / 2};
  Finding* const finding = inquiry.claim_slow_work(kinds, thresholds::kLeastShare);
  if (finding == nullptr) return;
  finding->cause = cause;
  finding->remedy = Remedy::build;
  if (!cause.is_recorded) finding->confidence = Confidence::likely;
}

void slow_libraries(Inquiry& inquiry) {
  const OwnTime blas = own_time_of(inquiry, {WorkKind::reference_blas}),
                mpi4py = own_time_of(inquiry, {WorkKind::mpi4py});
  if (Finding* const finding = inquiry.claim_slow_work({WorkKind::reference_blas}, thresholds::kLeastShare)) {
    finding->cause = causes::SlowLibrary{blas, false};
    finding->remedy = inquiry.job.metadata_value("Library libblas").empty() ? Remedy::build : Remedy::launch;
  }
  double calls = 0;
  for (const auto& [name, totals] : inquiry.job.calls) calls += static_cast<double>(totals.calls);
  if (mpi4py.seconds < thresholds::kPicklingSecondsPerCall * calls) return;
  if (Finding* const finding = inquiry.claim_slow_work({WorkKind::mpi4py}, thresholds::kPicklingShare)) {
    finding->cause = causes::SlowLibrary{mpi4py, true};
    finding->confidence = Confidence::likely;
    finding->remedy = Remedy::code;
  }
}

}  // namespace

void rules::file_io(Inquiry& inquiry) {
  const JobSummary& job = inquiry.job;
  const double bytes_written = job.spread_of(metrics::kIoBytesWritten).sum;
  const ByRank cpu_wait = inquiry.seconds_of({WorkKind::cpu_wait});
  const bool prints = !job.files.files.empty() && job.files.files[0].path.starts_with("(standard");
  Kinds kinds = {WorkKind::files};
  // Text that is formatted but never written is no part of the output.
  if (bytes_written > 0 ||
      sum_of(inquiry.seconds_of(kinds)) > sum_of(inquiry.seconds_of({WorkKind::formatting})))
    kinds |= Kinds{WorkKind::formatting};
  if (prints && is_lost_to_launcher(job, cpu_wait)) kinds |= Kinds{WorkKind::cpu_wait};
  const auto part = [&](WorkKind kind) { return kinds.has(kind) ? sum_of(inquiry.seconds_of({kind})) : 0; };
  const double calls = job.spread_of(metrics::kFileOpens).sum + job.spread_of(metrics::kNameCalls).sum;
  const causes::FileIo cause{
      part(WorkKind::files), part(WorkKind::formatting), part(WorkKind::cpu_wait),
      calls >= thresholds::kManyFileCalls &&
          job.spread_of(metrics::kIoBytesRead).sum + bytes_written < calls * thresholds::kSmallFileBytes};

  // If ranks write in turn, all wait for about as long as the others write.
  const ByRank own = inquiry.seconds_of(kinds);
  const double of_others = sum_of(own) - own[index_of_most(own)];
  const bool takes_turns =
      std::abs(inquiry.waiting_of_all() - of_others) < thresholds::kOrderShare * of_others;
  Finding* const finding = inquiry.claim_delay(kinds, own, thresholds::kLeastShare,
                                               takes_turns || cause.cpu_wait > 0 ? of_others : 0);
  if (finding == nullptr) return;
  finding->cause = cause;
  finding->remedy = Remedy::input;
  Inquiry::locate(*finding, culprit_of(job, kinds));
  if (cause.in_calls > cause.formatting) finding->dates = dates_of(job, &TimeSeries::Bin::io);
}

void rules::sleeping(Inquiry& inquiry) {
  const Kinds kinds = {WorkKind::sleep};
  const OwnTime time = own_time_of(inquiry, kinds);
  Finding* const finding = inquiry.claim_delay(kinds, inquiry.seconds_of(kinds), thresholds::kSleepShare);
  if (finding == nullptr) return;
  finding->cause = causes::Sleeping{time};
  finding->remedy = Remedy::code;
  // Without its system call, the time may also be a wait for the pages of a mapped file.
  if (time.names.empty()) finding->confidence = Confidence::likely;
  Inquiry::locate(*finding, culprit_of(inquiry.job, kinds));
  finding->dates = dates_of(inquiry.job, &TimeSeries::Bin::blocked);
}

void rules::kernel_time(Inquiry& inquiry) {
  const Kinds kinds = {WorkKind::kernel, WorkKind::allocator};
  const OwnTime time = own_time_of(inquiry, kinds);
  Finding* const finding = inquiry.claim_slow_work(kinds, thresholds::kKernelShare);
  if (finding == nullptr) return;
  const double uses_of_page = inquiry.job.spread_of(metrics::kPageFaults).sum * thresholds::kPageBytes /
                              inquiry.job.spread_of(metrics::kPeakMemoryBytes).sum;
  finding->cause = causes::KernelTime{time, std::abs(uses_of_page - 1) < thresholds::kFirstUseBand};
  const std::string_view first = time.names.empty() ? std::string_view() : time.names[0].first;
  finding->remedy = first == "page faults" || first == "the allocator" ? Remedy::launch : Remedy::code;
  // No sample showed a call, so the kernel may have been doing something else.
  if (first == "system calls") finding->confidence = Confidence::possible;
}

void rules::slow_code(Inquiry& inquiry) {
  unoptimised_code(inquiry);
  slow_libraries(inquiry);
  Finding* const finding = inquiry.claim_slow_work({WorkKind::interpreter}, thresholds::kInterpreterShare);
  if (finding == nullptr) return;
  causes::Interpreter cause;
  for (const auto& [module, seconds] : names_in(inquiry.job, {WorkKind::interpreter}))
    cause.in_brief_calls = std::min(cause.in_brief_calls + seconds, finding->seconds);
  finding->cause = cause;
  finding->remedy = Remedy::code;
  // That the calls are brief is inferred.
  if (cause.in_brief_calls > finding->seconds / 2) finding->confidence = Confidence::likely;
}

}  // namespace taushim
