#include "core/runtime/observe/observer.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cmath>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"

namespace taushim {
namespace {

// A ring buffer holds 15 samples, so this leaves room for a poll that comes late.
constexpr double kSamplesPerLook = 8;
constexpr double kUsualPause = 0.08;
// The shorter pause between polls while threads are starting and ending.
constexpr double kWatchfulPause = 0.005;
constexpr double kWatchfulSeconds = 0.25;

double longest_pause(double now) { return kUsualPause * slowdown_at(now); }

// All ranks wake at the same multiples of the wall clock, so that they delay a collective once, and not each
// in turn.
HelperThread::Seconds until_multiple_of(double seconds) {
  const auto period = static_cast<std::int64_t>(seconds * 1e9);
  return std::chrono::nanoseconds(period - epoch_nanoseconds() % period);
}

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
                   signal_samples::FindOpenSite find_open_site, bool reads_devices)
    : recorder_(recorder),
      files_(recorder, main),
      intervals_(intervals),
      may_spin_(may_openmp_spin()),
      host_cpus_(static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN))),
      start_ns_(monotonic_nanoseconds()),
      first_clock_(recorder.block().header().first_clock),
      sites_(main.id()),
      threads_(foreign_threads),
      kernel_before_(kernel::kernel_use(RUSAGE_SELF)),
      next_interval_(IntervalRecorder::kFirstLength.count()) {
  if (find_open_site != nullptr || recorder.callers().records_paths())
    places_.emplace(recorder, sites_, threads_, files_, settings, find_open_site);
  if (reads_devices) devices_.emplace(recorder);
  recorder_.block().update(sites_);
  last_reading_ = read_main_thread(recorder_.clock().now(), false);
}

void Observer::start() {
  if (thread_) return;
  is_stopping_ = has_looked_last_ = false;
  next_look_ = 0;
  wake_at_ = HUGE_VAL;
  own_cpu_wait_ = 0;
  thread_.emplace(
      std::vector<HelperThread::Chore>{{Seconds(0), [this] { return wake(); }, Seconds(kUsualPause), false}},
      "taushim-observe");
}

std::string Observer::stop() noexcept {
  if (!thread_) return {};
  is_stopping_ = true;
  // A thread that is stuck, for example on the loader's lock, is abandoned.
  if (!thread_->hurry(std::chrono::seconds(2))) return {};
  thread_.reset();
  if (devices_) devices_->stop();
  if (sampler() == nullptr) return {};
  return unless_it_throws([&] { return sampler()->stop(), sampler()->notice(); }).value_or(std::string());
}

void Observer::note_departure(format::Departure how, int code) noexcept {
  if (!thread_ || !vitals_.note_departure(how, code) || !places_) return;
  departing_at_ = registers_of_caller();
  departing_ = kernel_thread_id();
  thread_->hurry(kDeparturePatience);
  departing_ = 0;
}

double Observer::seconds_so_far() const {
  return static_cast<double>(monotonic_nanoseconds() - start_ns_) / 1e9;
}

Observer::Seconds Observer::wake() {
  // While it listens for samples, the thread cannot be woken to stop, so that delays the end of the job.
  const double longest_listening = std::clamp(last_tick_ / 1000, 0.02, 0.2);
  if (has_looked_last_) return Seconds(kUsualPause);
  const double planned = std::exchange(wake_at_, HUGE_VAL);
  const auto listens = [&] {
    return sampler() != nullptr && sampler()->listens() && !is_stopping_ && departing_ == 0;
  };
  const bool has_heard =
      listens() && sampler()->listen(Seconds(std::min(planned - seconds_so_far(), longest_listening)));
  const bool is_last = has_looked_last_ = is_stopping_;
  const double now = seconds_so_far();
  const struct Rest {
    Observer& observer;
    bool is_last;
    ~Rest() {
      if (observer.places_) observer.places_->rest(is_last);
      if (is_last) observer.counters_.reset();
    }
  } rest{*this, is_last};

  const bool ticks = recorder_.threads().tick(now - std::exchange(last_tick_, now), is_last);
  notice_suspension(now - planned);
  // The first poll has no time to look back on, and may change the method of sampling.
  const bool is_first = next_look_ == 0;
  const bool looks = is_last || now >= next_look_;
  // Without room for another place, the totals must still be kept.
  unless_it_throws([&] {
    if (const pid_t id = departing_.exchange(0); id != 0 && places_)
      places_->last_stacks().note_departure(id, id == threads_.main_id(), departing_at_);
    if (has_heard) sampler()->hear(threads_);
    if (places_ && !is_last && !is_first && (looks || now >= places_->next_glance())) places_->glance(now);
    return true;
  });
  if (looks) {
    const double pause = look(now, is_last).count();
    next_look_ = seconds_so_far() + (is_first ? kWatchfulPause : pause);
  }
  if (is_last) return Seconds(kUsualPause);
  // Never in the past, or the time of this thread's own work would pass for a suspension.
  wake_at_ = std::max(
      seconds_so_far(),
      std::min({next_look_, places_ ? places_->next_glance() : HUGE_VAL,
                ticks ? seconds_so_far() + until_multiple_of(CallSampler::kTickSeconds).count() : HUGE_VAL}));
  return Seconds(listens() ? 0 : wake_at_ - seconds_so_far());
}

// If this thread wakes far too late, and not for lack of a CPU, the whole process has stood still.
void Observer::notice_suspension(double late) {
  constexpr double kLeastSeconds = 0.4;
  if (late < kLeastSeconds || !knows_cpu_wait_) return;
  // The wait since the last such reading may be older than this sleep, which errs towards no suspension.
  const double waited = kernel::cpu_wait_seconds(kernel_thread_id()).value_or(0);
  late -= waited - std::exchange(own_cpu_wait_, waited);
  if (late >= kLeastSeconds) overslept_ += late;
}

Observer::Seconds Observer::look(double now, bool is_last) {
  recorder_.block().update(sites_);
  if (sampler() != nullptr) sampler()->drain(threads_);

  const bool can_afford_more = static_cast<double>(thread_cpu_nanoseconds()) / 1e9 < 0.02 + now / 100;
  if (threads_.look(now) && can_afford_more && has_samples()) watchful_until_ = now + kWatchfulSeconds;
  if (sampler() != nullptr && !is_last) sampler()->follow(threads_, now, now < watchful_until_);
  // Counts that began later, as after a first session, would not cover the run.
  if (!std::exchange(has_looked_, true)) {
    launcher_.emplace();
    if (sampler() != nullptr && sampler()->uses_kernel() && has_private_descriptors())
      counters_.emplace(threads_.main_id(), HardwareCounters::instructions_and_cycles());
  }

  // A poll may come a little early, so treat what is nearly due as due.
  const double soon = now + kUsualPause / 2;
  const bool ends_interval = soon >= next_interval_;
  const bool publishes = is_last || ends_interval || soon >= next_publication_;
  if (publishes || soon >= next_split_ || overslept_ > 0) {
    split_time(now, is_last);
    // Reading each site takes time, so a program with thousands gets longer windows.
    next_split_ = now + kUsualPause * (1 + static_cast<double>(sites_.size()) / 1000);
  }
  if (main_state_) vitals_.update(*main_state_, now, std::max(longest_pause(now), next_split_ - now));
  if (places_ && !is_last)
    unless_it_throws([&] { return places_->last_stacks().update(threads_, now), true; });
  if (publishes) {
    publish(now);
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

Observer::Seconds Observer::pause_after(double now) {
  const double for_samples = has_samples() ? kSamplesPerLook * sampler()->period_at(now).count() : HUGE_VAL;
  const double longest = now < watchful_until_ ? kWatchfulPause : longest_pause(now);
  return until_multiple_of(std::min(for_samples, longest));
}

Observer::Reading Observer::read_main_thread(Ticks now, bool is_last) {
  const LiveSites::MpiTime& mpi = mpi_ = sites_.time_in_mpi(now);
  const std::optional<kernel::ThreadState>& state = main_state_ = kernel::state_of(threads_.main_id());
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

double Observer::tick_seconds() const {
  return Timebase(first_clock_, recorder_.clock().read_both_clocks(), 0).seconds(1);
}

void Observer::split_time(double now, bool is_last) {
  const Reading after = read_main_thread(recorder_.clock().now(), is_last);
  const Reading before = std::exchange(last_reading_, after);
  const double overslept = std::exchange(overslept_, 0);
  if (!recorder_.is_recording()) return;
  const double tick = tick_seconds();
  TimeSplit::Window window{(after.elapsed - before.elapsed) * tick,
                           (after.in_mpi - before.in_mpi) * tick,
                           (after.in_file_calls - before.in_file_calls) * tick,
                           after.on_cpu - before.on_cpu,
                           after.cpu_wait - before.cpu_wait,
                           after.others_on_cpu - before.others_on_cpu,
                           (after.others_in_file_calls - before.others_in_file_calls) * tick};
  // We close the call of MPI_Finalize some time before the last look, and waits since then are not the run's.
  if (const Ticks end = recorder_.block().header().finalize_begin;
      end != 0 && !mpi_.is_in_call && mpi_.last_left >= end) {
    const auto closed = static_cast<double>(mpi_.last_left - first_clock_.ticks);
    window.in_mpi += std::max(0.0, after.elapsed - std::max(closed, before.elapsed)) * tick;
  }
  if (const auto main = threads_.all().find(threads_.main_id()); main != threads_.all().end())
    window.sampled_outside_mpi =
        main->second.sampled_work - std::exchange(sampled_outside_mpi_, main->second.sampled_work);
  // The suspension began at some time while this thread slept, and the main thread's counts say when.
  const double suspended =
      std::min(window.elapsed - window.on_cpu - window.cpu_wait, overslept + longest_pause(now));
  if (overslept > 0 && suspended > overslept / 2 && recorder_.block().header().finalize_begin == 0) {
    const bool is_in_mpi = static_cast<double>(mpi_.its_gain) * tick >= 0.9 * suspended;
    recorder_.block().add(format::Suspension{.site = is_in_mpi ? mpi_.busiest_site : 0,
                                             .ticks = static_cast<Ticks>(suspended / tick)});
    window.elapsed -= suspended;
    window.in_mpi -= is_in_mpi ? suspended : 0;
  }
  split_.add(window);
  outside_mpi_ += window.elapsed - window.in_mpi;
  all_cpu_wait_ += window.cpu_wait;
  if (places_ && main_state_) places_->settle(now, window, split_.totals(), *main_state_, is_last);
}

void Observer::publish(double now) {
  recorder_.annotations().set_metric(metrics::kCpuSeconds, threads_.cpu());
  recorder_.annotations().set_metric(metrics::kIoSeconds, split_.totals().io);
  const double device_sleep = publish_device_wait();
  if (devices_ && !has_looked_last_) devices_->start_if_needed();
  if (knows_cpu_wait_) {
    recorder_.annotations().set_metric(metrics::kCpuWaitSeconds, split_.totals().cpu_wait);
    recorder_.annotations().set_metric(metrics::kBlockedSeconds,
                                       std::max(0.0, split_.totals().blocked - device_sleep));
    recorder_.annotations().set_metric(metrics::kAllCpuWaitSeconds, all_cpu_wait_);
  }
  if (const auto memory = kernel::memory()) {
    recorder_.annotations().set_metric(metrics::kMemoryBytes, memory->resident);
    recorder_.annotations().set_metric(metrics::kPeakMemoryBytes, memory->peak);
  }
  vitals_.publish_limits();
  files_.publish();
  publish_threads(now);
  publish_kernel_use();
  recorder_.annotations().set_metric(metrics::kObserverCpuSeconds,
                                     static_cast<double>(thread_cpu_nanoseconds()) / 1e9);
  if (const auto seconds = launcher_ ? launcher_->seconds() : std::nullopt)
    recorder_.annotations().set_metric(metrics::kLauncherCpuSeconds, *seconds);
  recorder_.annotations().add_metadata(libraries_.find_new());
  own_cpu_wait_ = kernel::cpu_wait_seconds(kernel_thread_id()).value_or(0);
}

// Returns the part of the wait that was sleep.
double Observer::publish_device_wait() {
  const auto main = threads_.all().find(threads_.main_id());
  if (!places_ || main == threads_.all().end()) return 0;
  const double asleep = places_->device_sleep();
  const double seconds = asleep + std::min(main->second.sampled_in_device, split_.totals().on_cpu);
  recorder_.annotations().set_metric(metrics::kDeviceWaitSeconds, seconds);
  return asleep;
}

void Observer::publish_kernel_use() {
  Annotations& annotations = recorder_.annotations();
  const kernel::KernelUse all = kernel::kernel_use(RUSAGE_SELF), own = kernel::kernel_use(RUSAGE_THREAD);
  annotations.set_metric(metrics::kSystemSeconds,
                         std::max(0.0, all.seconds - kernel_before_.seconds - own.seconds));
  annotations.set_metric(metrics::kPageFaults,
                         std::max(0.0, all.page_faults - kernel_before_.page_faults - own.page_faults));
  const auto counts = counters_ ? counters_->read() : std::nullopt;
  if (!counts && !std::exchange(has_counts_, false)) return;
  has_counts_ = counts.has_value();
  annotations.set_metric(metrics::kInstructions, counts ? (*counts)[0] : NAN);
  annotations.set_metric(metrics::kCycles, counts ? (*counts)[1] : NAN);
}

void Observer::publish_threads(double now) {
  if (cpus_ == nullptr) {
    recorder_.annotations().set_metric(metrics::kHostCpus, host_cpus_);
    cpus_ = static_cast<format::Cpus*>(recorder_.block().append(format::encode(format::Cpus{})));
  }
  const double tick = tick_seconds();
  for (const auto& [id, ticks] : sites_.others_time_in_mpi(recorder_.clock().now())) {
    if (const auto thread = threads_.all().find(static_cast<pid_t>(id)); thread != threads_.all().end())
      thread->second.listens = static_cast<double>(ticks) * tick > 0.9 * (now - thread->second.first_seen);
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
  recorder_.annotations().set_metric(
      metrics::kMainBusySeconds,
      totals.main_work + split_.totals().on_cpu_in_file_calls + split_.totals().cpu_wait);

  const double work = totals.work + split_.totals().io;
  const bool hides_spinning = totals.threads > 1 && may_spin_ && !has_samples() && has_openmp();
  if (hides_spinning)
    recorder_.annotations().add_note(
        "without samples, OpenMP threads that spin while they wait look busy; OMP_WAIT_POLICY=passive shows "
        "their idle time");
  const bool tells_nothing = hides_spinning && work > 0.9 * totals.threads * outside_mpi_;
  recorder_.annotations().set_metric(metrics::kThreadWorkSeconds, tells_nothing ? NAN : work);
}

}  // namespace taushim
