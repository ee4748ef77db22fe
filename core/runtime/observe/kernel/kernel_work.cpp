#include "core/runtime/observe/kernel/kernel_work.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/runtime/observe/kernel/system_calls.hpp"

namespace taushim {
namespace {

// These rough costs only weigh faults against system calls when both occur at once. A sample catches a call's
// return for about a third as long as a short call takes.
constexpr double kSecondsPerFault = 1e-6;
constexpr double kCallTimePerReturn = 3;
// A fault that clears a huge page may take this long.
constexpr double kLongestFault = 1e-3;

}  // namespace

void KernelWork::add_faults(std::uint32_t callers, double count) {
  faults_[{format::KernelCause::page_faults, callers, kernel::kUnknownCall}] += count * kSecondsPerFault;
}

void KernelWork::add_return(std::uint32_t callers, long system_call, double seconds) {
  returns_[{format::KernelCause::system_call, callers, system_call}] += seconds * kCallTimePerReturn;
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
  for (const auto figure : {&Totals::system, &Totals::page_faults, &Totals::in_mpi, &Totals::in_file_calls,
                            &Totals::elsewhere, &Totals::sampled_in_mpi, &Totals::sampled_elsewhere})
    news.*figure = std::max(0.0, totals.*figure - last_.*figure);
  last_ = totals;
  const double fresh = seconds_elsewhere(news, sample_period);
  const double earlier = std::exchange(unplaced_, 0);

  KernelTimes::Weights weights = std::exchange(faults_, {});
  const double faults = KernelTimes::sum_of(weights) / kSecondsPerFault;
  // Freeing pages is part of what their faults cost.
  std::erase_if(returns_, [&](const auto& entry) {
    return faults > 0 && kernel::is_memory_call(entry.first.system_call);
  });
  const double most = returns_.empty() ? faults * kLongestFault : HUGE_VAL;
  weights.merge(std::exchange(returns_, {}));
  const double placed = std::min(fresh + earlier, most);
  times_.divide(placed, weights);

  unplaced_ = std::max(0.0, earlier - placed);
  give_up_waiting();
  unplaced_ = std::min(fresh, fresh + earlier - placed);
  likely_cause_ = news.page_faults * kSecondsPerFault > fresh / 8 ? format::KernelCause::page_faults
                                                                  : format::KernelCause::system_call;
}

void KernelWork::give_up_waiting() {
  times_.add({likely_cause_, 0, kernel::kUnknownCall}, std::exchange(unplaced_, 0));
}

}  // namespace taushim
