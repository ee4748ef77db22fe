#include "core/runtime/observe/kernel/kernel_work.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/runtime/observe/kernel/system_calls.hpp"

namespace taushim {
namespace {

constexpr double kUsualFault = 1e-6;
// A fault that clears a huge page may take this long.
constexpr double kLongestFault = 1e-3;
// New memory may take this long if a virtual machine must first get it from its host.
constexpr double kLongestForByte = 30e-6 / 4096;

}  // namespace

void KernelWork::add_faults(std::uint32_t callers, double count) {
  faults_[{format::KernelCause::page_faults, callers, kernel::kUnknownCall}] += count;
}

void KernelWork::add_return(std::uint32_t callers, long system_call, double seconds) {
  returns_[{format::KernelCause::system_call, callers, system_call}] += seconds;
}

// The kernel does not say how much of its time was inside MPI. The time that samples do not cover does, since
// they are taken only in user mode.
double KernelWork::seconds_elsewhere(const Totals& news, double sample_period) {
  const double system = news.system - news.in_file_calls;
  const double noise = std::sqrt(sample_period * std::min(news.sampled_in_mpi, news.sampled_elsewhere)) / 2;
  const double elsewhere = std::max(0.0, news.elsewhere - news.sampled_elsewhere - noise);
  const double in_mpi = std::max(0.0, news.in_mpi - news.sampled_in_mpi - noise);
  const double by_samples =
      sample_period > 0 && elsewhere > 0 ? system * elsewhere / (elsewhere + in_mpi) : 0;
  return std::max(0.0, std::min(std::max(by_samples, system - news.in_mpi), news.elsewhere));
}

void KernelWork::settle(const Totals& totals, double sample_period) {
  Totals news = totals;
  for (const auto figure :
       {&Totals::system, &Totals::page_faults, &Totals::in_mpi, &Totals::in_file_calls, &Totals::elsewhere,
        &Totals::sampled_in_mpi, &Totals::sampled_elsewhere, &Totals::resident_bytes})
    news.*figure = std::max(0.0, totals.*figure - last_.*figure);
  last_ = totals;
  const double fresh = seconds_elsewhere(news, sample_period);
  const double earlier = std::exchange(unplaced_, 0);

  const double faults = KernelTimes::sum_of(faults_);
  // Freeing pages is part of what their faults cost.
  std::erase_if(returns_, [&](const auto& entry) {
    return faults > 0 && kernel::is_memory_call(entry.first.system_call);
  });
  const double returns = KernelTimes::sum_of(returns_);
  // With huge pages the faults are few, and only the growth of the memory shows how much they did.
  const double for_growth = news.page_faults > 0 ? news.resident_bytes * kLongestForByte : 0;
  const double most_for_faults = faults > 0 ? faults * kLongestFault + for_growth : 0;
  const double placed = std::min(fresh + earlier, returns > 0 ? HUGE_VAL : most_for_faults);
  if ((faults > 0) != (returns > 0)) {
    Rate& rate = faults > 0 ? per_fault_ : per_return_;
    rate = {rate.seconds + std::min(fresh, placed), rate.count + faults + returns};
  }
  const double for_faults = faults * per_fault_.seconds / per_fault_.count;
  const double for_calls = returns * per_return_.seconds / per_return_.count;
  const double scale = placed > 0 ? placed / (for_faults + for_calls) : 0;
  times_.divide(scale * for_faults, std::exchange(faults_, {}));
  times_.divide(scale * for_calls, std::exchange(returns_, {}));

  unplaced_ = std::max(0.0, earlier - placed);
  give_up_waiting();
  unplaced_ = std::min(fresh, fresh + earlier - placed);
  const bool is_for_faults = news.page_faults * kUsualFault > fresh / 8 || for_growth > fresh;
  likely_cause_ = is_for_faults ? format::KernelCause::page_faults : format::KernelCause::system_call;
}

void KernelWork::give_up_waiting() {
  times_.add({likely_cause_, 0, kernel::kUnknownCall}, std::exchange(unplaced_, 0));
}

}  // namespace taushim
