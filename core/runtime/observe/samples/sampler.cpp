#include "core/runtime/observe/samples/sampler.hpp"

#include <fmt/format.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "core/base/changes.hpp"
#include "core/base/guest.hpp"
#include "core/runtime/observe/kernel/filters.hpp"
#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/observe/kernel/system_calls.hpp"

namespace taushim {
namespace {

constexpr std::size_t kFaultStackBytes = 8 << 10;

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

// A thread that wakes on a busy core may wait out the rank's time slice, by when Python is in another line.
// From Linux 6.12 on, one that asks for a short slice runs sooner. Older kernels ignore or refuse this.
void ask_for_short_slices() {
  // The kernel's `sched_attr`, whose header clashes with libc's.
  const struct {
    std::uint32_t size = 48, policy = SCHED_OTHER;
    std::uint64_t flags = SCHED_FLAG_KEEP_POLICY;
    std::int32_t nice = getpriority(PRIO_PROCESS, 0);
    std::uint32_t priority = 0;
    std::uint64_t runtime_ns = 100'000, deadline_ns = 0, period_ns = 0;
  } wish;
  if (!filter_may_kill(RiskyCall::sched_setattr)) syscall(SYS_sched_setattr, 0, &wish, 0);
}

}  // namespace

Sampler::Sampler(Recorder& recorder, const LiveSites& sites, StackReader& stacks, LastStacks& last_stacks,
                 KernelWork& kernel_work, const Settings& settings,
                 signal_samples::FindOpenSite find_open_site)
    : recorder_(recorder),
      sites_(sites),
      stacks_(stacks),
      last_stacks_(last_stacks),
      kernel_work_(kernel_work),
      main_id_(kernel_thread_id()),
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
  return first_period_ * (is_asked_for_ ? 1 : slowdown_at(now));
}

void Sampler::drain(ThreadAccounts& threads) {
  if (!sources_.empty()) stacks_.begin_batch();
  for (auto& [id, source] : sources_) {
    if (const auto thread = threads.all().find(id); thread != threads.all().end())
      drain(id, thread->second, source);
  }
  drain_faults();
}

void Sampler::drain(pid_t id, ThreadAccount& thread, Source& source) {
  std::optional<double> cpu;
  std::vector<Code> lines;
  const double lost = source.samples->drain([&](StackSample sample) {
    if (!cpu) {
      if (source.samples->descriptor() >= 0) lines = stacks_.python_lines();
      // Read the clock after the samples were taken, so that it covers them. An ended thread has no cap.
      cpu = kernel::cpu_seconds(kernel::cpu_clock_of(id)).value_or(HUGE_VAL);
    }
    sample.seconds = source.weights.weigh(sample.seconds, *cpu);
    if (!recorder_.is_recording()) return;
    const StackReader::Stack stack = stacks_.of_sample(sample, lines);
    counts_.add(id, thread, sample, stack);
    last_stacks_.note_sample(id, stack, sample.time_ns);
    if (id != main_id_ || stack.is_in_mpi || stack.is_in_file_call || stack.is_idle) return;
    // A timer that fires while the kernel is leaving a system call interrupts the next instruction.
    if (!sample.may_end_system_call) return;
    if (const auto call = kernel::system_call_before(sample.registers.ip - 1, stacks_.memory()))
      kernel_work_.add_return(stacks_.callers_outside_libc(stack), *call, sample.seconds);
  });
  source.weights.owe(lost);
}

void Sampler::drain_faults() {
  if (!faults_) return;
  std::optional<std::vector<Code>> lines;
  faults_->drain([&](const StackSample& sample) {
    if (!lines) lines = faults_->descriptor() >= 0 ? stacks_.python_lines() : std::vector<Code>();
    const StackReader::Stack stack = stacks_.of_sample(sample, *lines);
    if (recorder_.is_recording() && !stack.is_in_mpi && !stack.is_in_file_call)
      kernel_work_.add_faults(stacks_.callers_outside_libc(stack), static_cast<double>(faults_per_sample_));
  });
}

bool Sampler::wakes() const { return stacks_.has_python() && has_private_descriptors(); }

bool Sampler::listens() const {
  const auto main = sources_.find(main_id_);
  return main != sources_.end() && main->second.samples->descriptor() >= 0;
}

bool Sampler::listen(Seconds patience) {
  const Source& source = sources_.at(main_id_);
  std::array<pollfd, 2> events = {
      {{source.samples->descriptor(), POLLIN}, {faults_ ? faults_->descriptor() : -1, POLLIN}}};
  const auto nanoseconds = static_cast<long>(std::max(patience.count(), 0.0) * 1e9);
  timespec time{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  // libc's ppoll may be that of a library that changes the time.
  const long ready = syscall(SYS_ppoll, events.data(), events.size(), &time, nullptr, 0);
  // The thread has ended, and its events would now be readable for ever.
  if (((events[0].revents | events[1].revents) & ~POLLIN) != 0) close_descriptors();
  return ready > 0 && listens();
}

void Sampler::hear(ThreadAccounts& threads) {
  drain(main_id_, threads.all().at(main_id_), sources_.at(main_id_));
  drain_faults();
}

void Sampler::close_descriptors() {
  faults_.reset();
  if (listens()) sources_.erase(main_id_);
}

void Sampler::sample_python(ThreadAccounts& threads, bool is_in_mpi, bool is_in_file_call) {
  const std::vector<Code> lines = stacks_.python_lines();
  const std::optional<double> cpu = kernel::cpu_seconds(kernel::cpu_clock_of(main_id_));
  const std::optional<double> before = std::exchange(python_cpu_, cpu);
  const auto thread = threads.all().find(main_id_);
  if (!cpu || !before || lines.empty() || thread == threads.all().end() || !recorder_.is_recording()) return;
  recorder_.block().header().sample_period_ns =
      static_cast<std::uint64_t>(std::llround(first_period_.count() * 1e9));
  const StackReader::Stack stack{
      .codes = lines, .is_whole = true, .is_in_mpi = is_in_mpi, .is_in_file_call = is_in_file_call};
  counts_.add(main_id_, thread->second, {.seconds = *cpu - *before}, stack);
  last_stacks_.note_sample(main_id_, stack, monotonic_nanoseconds());
}

void Sampler::follow_faults(double faults) {
  constexpr double kSamplesPerLook = 6;
  // An odd number, so that it does not keep in step with arrays whose sizes are powers of two.
  const std::uint64_t wanted = static_cast<std::uint64_t>(faults / kSamplesPerLook) | 1;
  if (!uses_kernel() || faults < kSamplesPerLook ||
      (faults_ && wanted <= 2 * faults_per_sample_ && 4 * wanted >= faults_per_sample_))
    return;
  faults_.reset();
  if (stack_bytes_taken() + kFaultStackBytes > room_) return;
  faults_per_sample_ = wanted;
  faults_ = unless_it_throws([&] {
              return open_kernel_samples({main_id_, {}, kFaultStackBytes, wanted, wakes()});
            }).value_or(nullptr);
}

std::size_t Sampler::stack_bytes_taken() const {
  std::size_t taken = 0;
  for (const auto& [id, source] : sources_) taken += source.stack_bytes;
  return taken;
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
  recorder_.annotations().add_note(fmt::format(
      "{}, since the kernel refuses perf_event_open ({}): set "
      "kernel.perf_event_paranoid to 2 or "
      "less and allow the call in containers, or sample by a signal with TAU_SAMPLING=1",
      stacks_.has_python() ? "samples show Python's lines but no native code" : "hot functions are missing",
      error.code().message()));
}

void Sampler::open(pid_t id, const ThreadAccount& thread, Seconds period) {
  const bool is_new = sources_.erase(id) == 0;
  // Other threads' stacks begin at a parallel region, so less of them is enough.
  const std::size_t stack_bytes = std::size_t{thread.owner == ThreadAccount::Owner::main ? 16U
                                              : sources_.size() < 8                      ? 8U
                                                                                         : 4U}
                                  << 10;
  const std::size_t taken = stack_bytes + stack_bytes_taken();
  // Samples of a thread matter more than those of page faults.
  if (taken + kFaultStackBytes > room_) faults_.reset();
  // A round period could stay in phase with a periodic application, and bias the samples.
  constexpr double kOffBeat = 0.927;
  const SampleSource::Options options{id,
                                      std::chrono::duration_cast<std::chrono::nanoseconds>(period * kOffBeat),
                                      stack_bytes, 0, id == main_id_ && wakes()};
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
  if (stacks_.has_python() && note_change(follower_, kernel_thread_id()))
    unless_it_throws([] { return ask_for_short_slices(), true; });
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
  python_cpu_.reset();
  if (means_ == Means::signal) {
    signal_samples::end();
    means_ = Means::kernel;
    has_tried_signals_ = false;
  }
}

}  // namespace taushim
