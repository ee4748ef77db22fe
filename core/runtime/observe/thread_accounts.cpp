#include "core/runtime/observe/thread_accounts.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "core/base/changes.hpp"
#include "core/base/guest.hpp"
#include "core/format/process.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/stacks/own_thread.hpp"

namespace taushim {
namespace {

using ThreadOwner = ThreadAccount::Owner;

// The part of a thread's `cpu` seconds that is work.
double work_in(const ThreadAccount& thread, double cpu) {
  const double sampled = thread.sampled_work + thread.sampled_idle +
                         (thread.owner == ThreadOwner::main ? 0 : thread.sampled_in_mpi);
  if (sampled == 0) return cpu;
  const double by_share = cpu * thread.sampled_work / sampled;
  return thread.yields ? std::min(by_share, thread.sampled_work) : by_share;
}

}  // namespace

ThreadAccounts::ThreadAccounts(const std::set<pid_t>& foreign)
    : main_id_(kernel_thread_id()),
      process_before_(kernel::cpu_seconds(CLOCK_PROCESS_CPUTIME_ID).value_or(0)) {
  for (const pid_t id : kernel::threads()) {
    const ThreadOwner owner = id == main_id_         ? ThreadOwner::main
                              : foreign.contains(id) ? ThreadOwner::other
                                                     : ThreadOwner::application;
    threads_[id] = {
        .owner = owner,
        .cpu_before = kernel::cpu_seconds(kernel::cpu_clock_of(id)).value_or(0),
        .cpu_wait_before = owner == ThreadOwner::other ? 0 : kernel::cpu_wait_seconds(id).value_or(0)};
  }
}

bool ThreadAccounts::add_new_threads(double now) {
  bool has_new = false;
  for (const pid_t id : kernel::threads()) {
    if (id != own_id_) has_new |= threads_.try_emplace(id, ThreadAccount{.first_seen = now}).second;
  }
  return has_new;
}

bool ThreadAccounts::look(double now) {
  constexpr double kSettlingSeconds = 0.3;
  const double since_last_look = now - std::exchange(now_, now);
  double listeners_tails = 0;
  if (note_change(own_id_, kernel_thread_id())) earlier_own_cpu_ = own_cpu_;
  const bool may_have_ended = std::ranges::any_of(threads_, [](const auto& entry) {
    return entry.second.recent_cpu > 0 && entry.second.owner != ThreadOwner::main &&
           !kernel::cpu_seconds(kernel::cpu_clock_of(entry.first));
  });
  const bool has_new =
      (may_have_ended || status::count_threads() != threads_.size() + 1) && add_new_threads(now);

  for (auto entry = threads_.begin(); entry != threads_.end();) {
    ThreadAccount& thread = entry->second;
    const auto clock = kernel::cpu_seconds(kernel::cpu_clock_of(entry->first));
    if (!clock) {
      if (thread.owner == ThreadOwner::application && !thread.listens) {
        ended_work_ += work_in(thread, thread.cpu);
        ended_cpu_wait_ += thread.cpu_wait;
      }
      if (thread.listens) listeners_tails += since_last_look;
      entry = threads_.erase(entry);
      continue;
    }
    if (OwnThread::is_ours(entry->first)) thread.owner = ThreadOwner::other;
    thread.recent_cpu = std::max(0.0, *clock - thread.cpu_before - thread.cpu);
    thread.cpu += thread.recent_cpu;
    known_cpu_ += thread.recent_cpu;
    if (now - thread.first_seen > kSettlingSeconds) thread.settled_cpu += thread.recent_cpu;
    if (thread.owner == ThreadOwner::main) main_cpu_ = thread.cpu;
    if (thread.owner == ThreadOwner::other) foreign_cpu_ += thread.recent_cpu;
    ++entry;
  }

  own_cpu_ = earlier_own_cpu_ + kernel::cpu_seconds(CLOCK_THREAD_CPUTIME_ID).value_or(0);
  cpu_ = std::max(known_cpu_,
                  kernel::cpu_seconds(CLOCK_PROCESS_CPUTIME_ID).value_or(0) - process_before_ - own_cpu_);
  // What a listener spun between the last look and its end is no work of short-lived threads.
  known_cpu_ += std::clamp(cpu_ - known_cpu_ - unknown_cpu_, 0.0, listeners_tails);
  constexpr double kNoticeableSeconds = 0.002;
  const double unknown_before = std::exchange(unknown_cpu_, cpu_ - known_cpu_);
  return has_new || unknown_cpu_ > unknown_before + kNoticeableSeconds;
}

double ThreadAccounts::main_cpu() const {
  const auto main = threads_.find(main_id_);
  const auto clock = kernel::cpu_seconds(kernel::cpu_clock_of(main_id_));
  return main != threads_.end() && clock ? std::max(main_cpu_, *clock - main->second.cpu_before) : main_cpu_;
}

bool ThreadAccounts::computes(const ThreadAccount& thread) const {
  const double least = std::max(0.005, now_ / 100);
  return thread.owner == ThreadOwner::application &&
         (thread.is_from_openmp || (thread.settled_cpu >= least && !thread.listens));
}

ThreadAccounts::Totals ThreadAccounts::sum_up(double main_on_cpu, double outside_mpi, format::Cpus& cpus) {
  Totals totals{.work = ended_work_ + unknown_cpu_, .cpu_wait = ended_cpu_wait_};
  std::uint32_t workers = 0;
  for (auto& [id, thread] : threads_) {
    if (thread.owner != ThreadOwner::main && !computes(thread)) continue;
    if (const auto waited = kernel::cpu_wait_seconds(id)) thread.cpu_wait = *waited - thread.cpu_wait_before;
    kernel::add_allowed_cpus(id, cpus);
    totals.cpu_wait += thread.cpu_wait;
    const double work = work_in(thread, thread.owner == ThreadOwner::main ? main_on_cpu : thread.cpu);
    totals.work += work;
    if (thread.owner == ThreadOwner::main) totals.main_work = work;
    workers += thread.owner == ThreadOwner::main ? 0 : 1;
  }
  most_workers_ = std::max(most_workers_, workers);

  // A main thread that only waits for the workers does not count as a compute thread.
  const bool main_computes = most_workers_ == 0 || main_on_cpu > outside_mpi / 20;
  // Short-lived threads show only as CPU time, so estimate from that how many ran at once.
  const double at_once = std::ceil(totals.work / std::max(now_, 0.1) - 0.1);
  totals.threads =
      std::max(most_workers_ + (main_computes ? 1 : 0), static_cast<std::uint32_t>(std::max(at_once, 1.0)));
  return totals;
}

}  // namespace taushim
