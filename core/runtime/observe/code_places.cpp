#include "core/runtime/observe/code_places.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/guest.hpp"

namespace taushim {

CodePlaces::CodePlaces(Recorder& recorder, LiveSites& sites, ThreadAccounts& threads, FileAccounts& files,
                       const Settings& settings, signal_samples::FindOpenSite find_open_site)
    : recorder_(recorder),
      sites_(sites),
      threads_(threads),
      files_(files),
      stacks_(recorder),
      times_(recorder.block()),
      sleeps_(stacks_, times_, threads.main_id()),
      first_state_(kernel::state_of(threads.main_id())),
      last_state_(first_state_.value_or(kernel::ThreadState())) {
  if (find_open_site != nullptr)
    sampler_.emplace(recorder, sites, stacks_, last_stacks_, kernel_work_, settings, find_open_site);
}

// Some hundreds of glances tell a place's share to a few percent, however long the run is.
double CodePlaces::gap_at(double now) const {
  const double for_python =
      sampler_ && sampler_->samples_only_python() ? sampler_->period_at(now).count() : HUGE_VAL;
  return std::min(for_python, now < glances_until_ ? std::max(0.003, now / 300) : HUGE_VAL);
}

void CodePlaces::glance(double now) {
  const double seconds = now - std::exchange(last_glance_, now);
  // A random gap, since a fixed one could fall in step with the program's loop.
  random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
  next_glance_ = now + gap_at(now) * (0.5 + static_cast<double>(random_ >> 48) / 65536);
  if (!recorder_.is_recording()) return;
  const bool is_in_mpi = sites_.is_in_call();
  const bool has_callers = recorder_.callers().records_paths() && !is_in_mpi;
  const bool is_in_file_call = has_callers && files_.glance(seconds, stacks_.memory());
  const bool is_asleep = has_callers && !is_in_file_call && sleeps_.glance(seconds);
  if (sampler_ && sampler_->samples_only_python() && !is_asleep)
    sampler_->sample_python(threads_, is_in_mpi, is_in_file_call);
}

void CodePlaces::settle(double now, const TimeSplit::Window& window, const TimeSplit::Totals& totals,
                        const kernel::ThreadState& main, bool is_last) {
  // The kernel counts its own time in steps of up to 10 ms, so that is divided less often.
  constexpr double kSettlementSeconds = 0.2, kNotableShare = 0.05;
  const double away = totals.blocked + totals.io;
  if (away - std::exchange(last_away_, away) > kNotableShare * window.elapsed) {
    glances_until_ = now + 0.5;
    next_glance_ = std::min(next_glance_, now + gap_at(now));
  }
  sleeps_.settle(totals.blocked, window.elapsed > 0 ? window.others_on_cpu / window.elapsed : 0);

  const kernel::ThreadState before = std::exchange(last_state_, main);
  if (sampler_ && !is_last && main.system_seconds > before.system_seconds)
    sampler_->follow_faults(main.page_faults - before.page_faults);
  const auto thread = threads_.all().find(threads_.main_id());
  if (!first_state_ || thread == threads_.all().end() || (now < next_settlement_ && !is_last)) return;
  next_settlement_ = now + kSettlementSeconds;
  const KernelWork::Totals sums{main.system_seconds - first_state_->system_seconds,
                                main.page_faults - first_state_->page_faults,
                                totals.on_cpu_in_mpi,
                                totals.on_cpu_in_file_calls,
                                totals.on_cpu,
                                thread->second.sampled_in_mpi,
                                thread->second.sampled_work + thread->second.sampled_idle,
                                main.resident_bytes - first_state_->resident_bytes};
  const double period = sampler_ && sampler_->uses_kernel() ? sampler_->period_at(now).count() : 0;
  kernel_work_.settle(sums, period);
  if (is_last) kernel_work_.give_up_waiting();
}

void CodePlaces::rest(bool is_last) {
  if (is_last || !has_private_descriptors()) stacks_.close_memory();
  if (is_last && sampler_) sampler_->close_descriptors();
}

}  // namespace taushim
