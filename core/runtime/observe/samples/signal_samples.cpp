// Samples by a timer's signal, for TAU_SAMPLING=1. The handler only copies.
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <system_error>

#include "core/runtime/observe/kernel/kernel_accounts.hpp"
#include "core/runtime/observe/samples/sample_source.hpp"

namespace taushim::signal_samples {
namespace {

/// SIGURG is ignored by default, so one still pending after an exec or a reset of the handler does no harm.
constexpr int kSignal = SIGURG;

/// One thread's handler fills a ring, and the sampler empties it. Never freed, as a signal may be pending.
struct Ring {
  struct Slot {
    Registers registers;
    const Site* open_site;
    std::uint64_t time_ns;
    std::uint32_t periods;
    std::size_t words;
    std::array<std::uintptr_t, 1024> stack;
  };

  std::atomic<std::uint64_t> written = 0;
  std::atomic<std::uint64_t> read = 0;
  std::atomic<std::uint32_t> lost_periods = 0;
  std::array<Slot, 15> slots;
  Ring* next_spare = nullptr;
};

constinit std::atomic<FindOpenSite> open_site_of_this_thread = nullptr;
constinit Ring* spare_rings = nullptr;

Registers registers_in(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  const auto word = [&](int number) { return static_cast<std::uintptr_t>(machine.gregs[number]); };
  return {word(REG_RIP) + 1, word(REG_RSP), word(REG_RBP)};
#else
  return {machine.pc + 1, machine.sp, machine.regs[29], machine.regs[30]};
#endif
}

// Word by word, since the application may have replaced memcpy.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] void copy_stack(Ring::Slot& slot) {
  std::uintptr_t address = slot.registers.sp;
  for (slot.words = 0; slot.words < slot.stack.size() && address % sizeof address == 0;
       address += sizeof address) {
    if ((slot.words == 0 || address % kSmallPage == 0) && !is_page_readable(address)) return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    slot.stack[slot.words++] = *reinterpret_cast<const volatile std::uintptr_t*>(address);
  }
}

void on_signal(int /*signal*/, siginfo_t* cause, void* context) {
  if (cause->si_code != SI_TIMER) return;
  Ring& ring = *static_cast<Ring*>(cause->si_value.sival_ptr);
  // The kernel checks CPU timers only now and then, so one signal may cover several periods.
  const std::uint32_t periods = 1 + static_cast<std::uint32_t>(std::max(cause->si_overrun, 0));
  if (ring.written - ring.read >= ring.slots.size()) {
    ring.lost_periods += periods;
    return;
  }
  const int saved_errno = errno;
  Ring::Slot& slot = ring.slots[ring.written % ring.slots.size()];
  slot.registers = registers_in(context);
  slot.time_ns = monotonic_nanoseconds();
  slot.open_site = open_site_of_this_thread.load()();
  slot.periods = periods;
  copy_stack(slot);
  ++ring.written;
  errno = saved_errno;
}

struct sigaction current_action() {
  struct sigaction action {};
  sigaction(kSignal, nullptr, &action);
  return action;
}

class TimerSamples final : public SampleSource {
 public:
  explicit TimerSamples(const Options& options)
      : seconds_(std::chrono::duration<double>(options.period).count()) {
    if (spare_rings == nullptr) spare_rings = new Ring;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = kSignal;
    event.sigev_value.sival_ptr = spare_rings;
    event._sigev_un._tid = options.thread;
    if (timer_create(kernel::cpu_clock_of(options.thread), &event, &timer_) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a timer");
    ring_ = std::exchange(spare_rings, spare_rings->next_spare);
    ring_->read = ring_->written.load();
    ring_->lost_periods = 0;
    const timespec interval{options.period.count() / 1'000'000'000, options.period.count() % 1'000'000'000};
    const itimerspec schedule{interval, interval};
    timer_settime(timer_, 0, &schedule, nullptr);
  }
  TimerSamples(const TimerSamples&) = delete;
  TimerSamples& operator=(const TimerSamples&) = delete;
  ~TimerSamples() override {
    timer_delete(timer_);
    ring_->next_spare = std::exchange(spare_rings, ring_);
  }

  double drain(const std::function<void(const StackSample&)>& visit) override {
    for (const std::uint64_t written = ring_->written; ring_->read < written; ++ring_->read) {
      const Ring::Slot& slot = ring_->slots[ring_->read % ring_->slots.size()];
      const std::string_view stack(reinterpret_cast<const char*>(slot.stack.data()),
                                   slot.words * sizeof(std::uintptr_t));
      visit({slot.registers, stack, slot.periods * seconds_, slot.open_site, slot.time_ns});
    }
    return ring_->lost_periods.exchange(0) * seconds_;
  }

 private:
  double seconds_;
  Ring* ring_ = nullptr;
  timer_t timer_{};
};

}  // namespace

void lend_signal_stack() {
  // Large, since the application's own handlers may use this stack too.
  constexpr std::size_t kBytes = std::size_t{1} << 20;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  void* const memory =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  stack = {.ss_sp = memory, .ss_size = kBytes};
  if (memory != MAP_FAILED) sigaltstack(&stack, nullptr);
}

void begin(FindOpenSite find_open_site) {
  open_site_of_this_thread = find_open_site;
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  struct sigaction before = current_action();
  if (before.sa_handler == SIG_DFL) {
    sigaction(kSignal, &action, &before);
    if (before.sa_handler == SIG_DFL) return;
    // The application has installed one between our two calls.
    sigaction(kSignal, &before, nullptr);
  }
  throw std::runtime_error("the application uses SIGURG");
}

bool owns_signal() { return current_action().sa_sigaction == on_signal; }

void end() {
  if (owns_signal()) std::signal(kSignal, SIG_DFL);
}

std::unique_ptr<SampleSource> open(const SampleSource::Options& options) {
  return std::make_unique<TimerSamples>(options);
}

}  // namespace taushim::signal_samples
