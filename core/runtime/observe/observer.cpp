#include "core/runtime/observe/observer.hpp"

#include <unistd.h>

#include <cmath>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/observe/kernel_accounts.hpp"

namespace taushim {
namespace {

// A ring buffer holds 15 samples, so this leaves room for a poll that comes late.
constexpr double kSamplesPerLook = 8;
constexpr double kUsualPause = 0.08;
// The shorter pause between polls while threads are starting and ending.
constexpr double kWatchfulPause = 0.005;
constexpr double kWatchfulSeconds = 0.25;

bool may_openmp_spin() {
  const char* const policy = std::getenv("OMP_WAIT_POLICY");
  return policy == nullptr || upper_case(trim(policy)) != "PASSIVE";
}

bool has_openmp() {
  return has_module([](std::string_view path) { return kind_of_module(path) == CodeKind::openmp; });
}

}  // namespace

Observer::Observer(Recorder& recorder, ThreadRecorder& main, IntervalRecorder& intervals,
                   const Settings& settings, const std::set<pid_t>& foreign_threads,
                   signal_samples::FindOpenSite find_open_site)
    : recorder_(recorder),
      files_(recorder, main),
      intervals_(intervals),
      may_spin_(may_openmp_spin()),
      host_cpus_(static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN))),
      start_ns_(monotonic_nanoseconds()),
      first_clock_(recorder.block().header().first_clock),

      sites_(main.id()),
      threads_(foreign_threads),
      next_interval_(IntervalRecorder::kFirstLength.count()) {
  if (find_open_site != nullptr) sampler_.emplace(recorder, sites_, settings, find_open_site);
  recorder_.block().update(sites_);
  last_reading_ = read_main_thread(recorder_.clock().now(), false);
}

void Observer::start() {
  if (thread_) return;
  is_stopping_ = false;
  bool is_first = true;
  const auto look_soon = [this, is_first]() mutable {
    const Seconds pause = look();
    // Poll again soon after the first time, which may have changed the sampling method.
    return std::exchange(is_first, false) ? Seconds(kWatchfulPause) : pause;
  };
  thread_.emplace(std::vector<HelperThread::Chore>{{Seconds(0), look_soon, Seconds(kUsualPause)}},
                  "taushim-observe");
}

std::string Observer::stop() noexcept {
  if (!thread_) return {};
  is_stopping_ = true;
  // A thread that is stuck, for example on the loader's lock, is abandoned.
  if (!thread_->hurry(std::chrono::seconds(2))) return {};
  thread_.reset();
  if (!sampler_) return {};
  return unless_it_throws([&] { return sampler_->stop(), sampler_->notice(); }).value_or(std::string());
}

Observer::Seconds Observer::look() {
  const double now = static_cast<double>(monotonic_nanoseconds() - start_ns_) / 1e9;
  const bool is_last = is_stopping_;
  recorder_.block().update(sites_);
  if (sampler_) sampler_->drain(threads_);

  const bool can_afford_more = static_cast<double>(thread_cpu_nanoseconds()) / 1e9 < 0.02 + now / 100;
  if (threads_.look(now) && can_afford_more && sampler_ && sampler_->is_working())
    watchful_until_ = now + kWatchfulSeconds;
  if (sampler_ && !is_last) sampler_->follow(threads_, now, now < watchful_until_);

  // A poll may come a little early, so treat what is nearly due as due.
  const double soon = now + kUsualPause / 2;
  const bool ends_interval = soon >= next_interval_;
  const bool publishes = is_last || ends_interval || soon >= next_publication_;
  const Ticks instant = recorder_.clock().now();
  if (publishes || soon >= next_split_) {
    split_time(instant, is_last);
    // Reading each site takes time, so a program with thousands gets longer windows.
    next_split_ = now + kUsualPause * (1 + static_cast<double>(sites_.size()) / 1000);
  }
  if (publishes) {
    publish();
    next_publication_ = now + 1;
  }
  if (ends_interval && !is_last) {
    const std::uint64_t cpu_before = thread_cpu_nanoseconds();
    const double length = intervals_.end_interval().count();
    next_interval_ = std::max(next_interval_ + length,
                              now + static_cast<double>(thread_cpu_nanoseconds() - cpu_before) / 5e6);
  }
  return pause_after(now);
}

// All ranks wake at the same multiples of the wall clock, so that they delay a collective once, and not each
// in turn.
Observer::Seconds Observer::pause_after(double now) const {
  const double for_samples =
      sampler_ && sampler_->is_working() ? kSamplesPerLook * sampler_->period_at(now).count() : HUGE_VAL;
  const double longest = now < watchful_until_ ? kWatchfulPause
                         : now < 64            ? kUsualPause
                         : now < 1024          ? 2 * kUsualPause
                                               : 8 * kUsualPause;
  const auto pause = static_cast<std::int64_t>(std::min(for_samples, longest) * 1e9);
  return std::chrono::nanoseconds(pause - epoch_nanoseconds() % pause);
}

Observer::Reading Observer::read_main_thread(Ticks now, bool is_last) {
  const LiveSites::MpiTime mpi = sites_.time_in_mpi(now);
  const std::optional<kernel::ThreadState> state = kernel::state_of(threads_.main_id());
  const auto cpu_wait = kernel::cpu_wait_seconds(threads_.main_id());
  const FileAccounts::Totals files = files_.update(
      {now, mpi.ticks, mpi.is_in_call, state, cpu_wait.value_or(last_reading_.cpu_wait), is_last});
  knows_cpu_wait_ = cpu_wait.has_value() || last_reading_.cpu_wait != 0;
  if (state && kernel_thread_id() != threads_.main_id()) {
    split_.note_look(mpi.is_in_call          ? TimeSplit::in_mpi
                     : files.is_main_in_call ? TimeSplit::in_file_call
                                             : TimeSplit::elsewhere,
                     state->is_asleep);
  }

  return {.elapsed = static_cast<double>(now - first_clock_.ticks),
          .in_mpi = std::max(static_cast<double>(mpi.ticks), last_reading_.in_mpi),
          .in_file_calls = std::max(static_cast<double>(files.main), last_reading_.in_file_calls),
          .on_cpu = threads_.main_cpu(),
          .cpu_wait = cpu_wait.value_or(last_reading_.cpu_wait),
          .others_on_cpu = threads_.workers_cpu(),
          .others_in_file_calls = static_cast<double>(files.others)};
}

void Observer::split_time(Ticks now, bool is_last) {
  const Reading after = read_main_thread(now, is_last);
  const Reading before = std::exchange(last_reading_, after);
  if (!recorder_.is_recording()) return;
  const double tick = Timebase(first_clock_, recorder_.clock().read_both_clocks(), 0).seconds(1);
  const TimeSplit::Window window{(after.elapsed - before.elapsed) * tick,
                                 (after.in_mpi - before.in_mpi) * tick,
                                 (after.in_file_calls - before.in_file_calls) * tick,
                                 after.on_cpu - before.on_cpu,
                                 after.cpu_wait - before.cpu_wait,
                                 after.others_on_cpu - before.others_on_cpu,
                                 (after.others_in_file_calls - before.others_in_file_calls) * tick};
  split_.add(window);
  outside_mpi_ += window.elapsed - window.in_mpi;
  all_cpu_wait_ += window.cpu_wait;
}

void Observer::publish() {
  const FileAccounts::Totals& files = files_.totals();
  recorder_.annotations().set_metric(metrics::kCpuSeconds, threads_.cpu());
  recorder_.annotations().set_metric(metrics::kIoSeconds, split_.totals().io);
  recorder_.annotations().set_metric(metrics::kIoBytesRead, static_cast<double>(files.bytes_read));
  recorder_.annotations().set_metric(metrics::kIoBytesWritten, static_cast<double>(files.bytes_written));
  if (knows_cpu_wait_) {
    recorder_.annotations().set_metric(metrics::kCpuWaitSeconds, split_.totals().cpu_wait);
    recorder_.annotations().set_metric(metrics::kBlockedSeconds, split_.totals().blocked);
    recorder_.annotations().set_metric(metrics::kAllCpuWaitSeconds, all_cpu_wait_);
  }
  if (const auto memory = kernel::memory()) {
    recorder_.annotations().set_metric(metrics::kMemoryBytes, memory->resident);
    recorder_.annotations().set_metric(metrics::kPeakMemoryBytes, memory->peak);
  }
  files_.publish();
  publish_threads();
}

void Observer::publish_threads() {
  if (cpus_ == nullptr) {
    recorder_.annotations().set_metric(metrics::kMemoryLimitBytes, kernel::memory_limit());
    recorder_.annotations().set_metric(metrics::kHostCpus, host_cpus_);
    cpus_ = static_cast<format::Cpus*>(recorder_.block().append(format::encode(format::Cpus{})));
  }
  format::Cpus allowed{};
  const ThreadAccounts::Totals totals = threads_.sum_up(split_.totals().on_cpu, outside_mpi_, allowed);
  // Keep the CPUs of threads that have ended since an earlier poll.
  if (cpus_ != nullptr) {
    for (std::size_t i = 0; i < allowed.words.size(); ++i)
      cpus_->words[i] = allowed.words[i] | (totals.threads > 1 ? cpus_->words[i] : 0);
  }
  recorder_.annotations().set_metric(metrics::kComputeThreads, totals.threads);
  if (knows_cpu_wait_) recorder_.annotations().set_metric(metrics::kThreadCpuWaitSeconds, totals.cpu_wait);

  const double work = totals.work + split_.totals().io;
  const bool hides_spinning =
      totals.threads > 1 && may_spin_ && !(sampler_ && sampler_->is_working()) && has_openmp();
  if (hides_spinning)
    recorder_.annotations().add_note(
        "without samples, OpenMP threads that spin while they wait look busy; OMP_WAIT_POLICY=passive shows "
        "their idle time");
  const bool tells_nothing = hides_spinning && work > 0.9 * totals.threads * outside_mpi_;
  recorder_.annotations().set_metric(metrics::kThreadWorkSeconds, tells_nothing ? NAN : work);
}

}  // namespace taushim
