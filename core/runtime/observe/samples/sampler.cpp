#include "core/runtime/observe/samples/sampler.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/observe/kernel_accounts.hpp"

namespace taushim {
namespace {

// Ring buffers are locked memory. The kernel grants each user 512 KiB of that for each CPU, and charges the
// rest to RLIMIT_MEMLOCK, which the network's buffers need.
std::size_t room_for_stacks() {
  constexpr std::size_t kGrantedPerCpu = std::size_t{512} << 10, kCopiesInARing = 16;
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  return std::max<std::size_t>(kGrantedPerCpu * std::max(CPU_COUNT(&cpus), 1), locked.rlim_cur / 8) /
         kCopiesInARing;
}

bool is_shortage(const std::system_error& error) {
  const int cause = error.code().value();
  return cause == ENOMEM || cause == EMFILE || cause == ENFILE || cause == EAGAIN;
}

}  // namespace

Sampler::Sampler(Recorder& recorder, const LiveSites& sites, const Settings& settings,
                 signal_samples::FindOpenSite find_open_site)
    : recorder_(recorder),
      sites_(sites),
      first_period_(settings.sample_period),
      is_asked_for_(settings.sampling),
      find_open_site_(find_open_site),
      room_(room_for_stacks()),
      counts_(recorder, sites, first_period_.count(), is_asked_for_) {
  if (!is_asked_for_) return;
  signal_samples::lend_signal_stack();
  // If the kernel cannot sample, install the handler now, while the application cannot be installing one.
  try {
    open_kernel_samples({kernel_thread_id(), std::chrono::seconds(1), 0});
  } catch (const std::system_error& error) {
    if (!is_shortage(error)) give_up_on_kernel(error);
  }
}

Sampler::Seconds Sampler::period_at(double now) const {
  const int doublings = is_asked_for_ ? 0 : now < 64 ? 0 : now < 256 ? 1 : now < 1024 ? 2 : 3;
  return first_period_ * (1 << doublings);
}

void Sampler::drain(ThreadAccounts& threads) {
  if (!sources_.empty()) counts_.begin_batch();
  for (auto& entry : sources_) {
    const pid_t id = entry.first;
    Source& source = entry.second;
    const auto thread = threads.all().find(id);
    if (thread == threads.all().end()) continue;
    std::optional<double> cpu;
    const double lost = source.samples->drain([&](StackSample sample) {
      // Read the clock after the samples were taken, so that it covers them. An ended thread has no cap.
      if (!cpu) cpu = kernel::cpu_seconds(kernel::cpu_clock_of(id)).value_or(HUGE_VAL);
      sample.seconds = source.weights.weigh(sample.seconds, *cpu);
      if (recorder_.is_recording()) counts_.add(id, thread->second, sample);
    });
    source.weights.owe(lost);
  }
}

bool Sampler::try_signals() {
  if (!is_asked_for_ || std::exchange(has_tried_signals_, true)) return false;
  try {
    signal_samples::begin(find_open_site_);
  } catch (const std::runtime_error& error) {
    if (means_ == Means::none) notice_ = fmt::format("TAU_SAMPLING is ignored: {}", error.what());
    return false;
  }
  sources_.clear();
  means_ = Means::signal;
  return true;
}

void Sampler::choose_means() {
  // TAU's rows name the timer that a sample fell in, which only a handler on that thread can know.
  if (means_ == Means::kernel && sites_.has_timers()) try_signals();
  if (means_ != Means::signal || signal_samples::owns_signal()) return;
  notice_ = "sampling ended early, when the application took SIGURG";
  sources_.clear();
  means_ = Means::none;
}

void Sampler::give_up_on_kernel(const std::system_error& error) {
  means_ = Means::none;
  sources_.clear();
  if (try_signals()) return;
  recorder_.annotations().add_note(
      fmt::format("hot functions are missing, since the kernel refuses perf_event_open ({}): set "
                  "kernel.perf_event_paranoid to 2 or "
                  "less and allow the call in containers, or sample by a signal with TAU_SAMPLING=1",
                  error.code().message()));
}

void Sampler::open(pid_t id, const ThreadAccount& thread, Seconds period) {
  const bool is_new = sources_.erase(id) == 0;
  // Other threads' stacks begin at a parallel region, so less of them is enough.
  const std::size_t stack_bytes = std::size_t{thread.owner == ThreadAccount::Owner::main ? 16U
                                              : sources_.size() < 8                      ? 8U
                                                                                         : 4U}
                                  << 10;
  std::size_t taken = stack_bytes;
  for (const auto& [other, source] : sources_) taken += source.stack_bytes;
  // A round period could stay in phase with a periodic application, and bias the samples.
  constexpr double kOffBeat = 0.927;
  const SampleSource::Options options{
      id, std::chrono::duration_cast<std::chrono::nanoseconds>(period * kOffBeat), stack_bytes};
  try {
    if (taken > room_) throw std::system_error(ENOMEM, std::generic_category());
    const double cpu = kernel::cpu_seconds(kernel::cpu_clock_of(id)).value_or(0);
    auto samples = means_ == Means::kernel ? open_kernel_samples(options) : signal_samples::open(options);
    // Credit in advance the time after the thread's last sample, which averages half a period.
    sources_[id] = {std::move(samples), period, stack_bytes,
                    SampleWeights(cpu, (is_new ? thread.recent_cpu : 0) + period.count() / 2)};
    recorder_.block().header().sample_period_ns =
        static_cast<std::uint64_t>(std::llround(first_period_.count() * 1e9));
  } catch (const std::system_error& error) {
    if (is_shortage(error)) {
      recorder_.annotations().add_note(
          "some threads have no samples, for lack of locked memory, timers or descriptors");
    } else if (error.code().value() != ESRCH && means_ == Means::kernel && sources_.empty() &&
               thread.owner == ThreadAccount::Owner::main) {
      give_up_on_kernel(error);
    }
  }
}

void Sampler::follow(ThreadAccounts& threads, double now, bool is_watchful) {
  constexpr double kYoungSeconds = 0.2, kBusySeconds = 0.0002;
  choose_means();
  std::erase_if(sources_, [&](const auto& entry) {
    const auto thread = threads.all().find(entry.first);
    if (thread == threads.all().end()) recorder_.threads().end_sampled_thread(entry.first);
    return thread == threads.all().end() || thread->second.owner == ThreadAccount::Owner::other;
  });
  for (const auto& [id, thread] : threads.all()) {
    if (!is_working()) return;
    const bool is_main = thread.owner == ThreadAccount::Owner::main;
    const bool is_young = is_watchful && !is_main && now - thread.first_seen < kYoungSeconds;
    const Seconds period = is_young ? std::min(period_at(now), Seconds(0.001)) : period_at(now);
    const auto source = sources_.find(id);
    const bool is_wanted =
        is_main || (thread.owner == ThreadAccount::Owner::application && thread.recent_cpu > kBusySeconds);
    if (source == sources_.end() ? is_wanted : source->second.period != period) open(id, thread, period);
  }
}

void Sampler::stop() {
  choose_means();
  sources_.clear();
  if (means_ == Means::signal) {
    signal_samples::end();
    means_ = Means::kernel;
    has_tried_signals_ = false;
  }
}

}  // namespace taushim
