#include "core/runtime/observe/stack_capture.hpp"

#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>

#include "core/runtime/record/loaded_modules.hpp"

namespace taushim::capture {
namespace {

enum class Use : std::uint8_t { free, filling, full };

struct Slot {
  std::atomic<Use> use = Use::free;
  Stack stack{};
};

// Never freed: a handler may be running on another thread when sampling ends.
struct Shared {
  Unwinder unwinder;
  FindOpenSite find_open_site;
  /// Code that may hold a lock that libunwind needs: the loader's, the allocator's or its own.
  std::array<AddressRange, 4> locking_code;
  std::array<Slot, 1024> slots{};
  std::atomic<std::uint64_t> lost = 0;
};

constinit Shared* shared = nullptr;

const char* interrupted_address(const void* context) {
  [[maybe_unused]] const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return std::bit_cast<const char*>(machine.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return std::bit_cast<const char*>(machine.pc);
#else
  return nullptr;
#endif
}

void fill(Stack& stack, const char* address) {
  stack.thread = gettid();
  stack.open_site = shared->find_open_site();
  const bool may_hold_lock = std::any_of(shared->locking_code.begin(), shared->locking_code.end(),
                                         [&](const AddressRange& range) { return range.contains(address); });
  std::size_t handler_frames = Unwinder::kMostInnerFrames;
  stack.depth =
      may_hold_lock
          ? 1
          : static_cast<std::uint32_t>(shared->unwinder.stack_from(address, stack.frames, handler_frames));
  stack.frames[0] = address + 1;
}

void on_signal(int /*signal*/, siginfo_t* cause, void* context) {
  if (cause->si_code != SI_TIMER) return;
  const int saved_errno = errno;
  auto* const slot = std::find_if(shared->slots.begin(), shared->slots.end(), [](Slot& each) {
    Use expected = Use::free;
    return each.use == Use::free && each.use.compare_exchange_strong(expected, Use::filling);
  });
  if (slot == shared->slots.end()) {
    ++shared->lost;
  } else {
    slot->stack.weight = 1 + static_cast<std::uint32_t>(std::max(cause->si_overrun, 0));
    fill(slot->stack, interrupted_address(context));
    slot->use = Use::full;
  }
  errno = saved_errno;
}

struct sigaction current_action() {
  struct sigaction action {};
  sigaction(kSignal, nullptr, &action);
  return action;
}

}  // namespace

void begin(const Unwinder& unwinder, FindOpenSite find_open_site) {
  if (current_action().sa_handler != SIG_DFL) throw std::runtime_error("the application uses SIGURG");
  const auto range_of = [](auto* function) {
    return extent_of_module(reinterpret_cast<const void*>(function));
  };
  shared = new Shared{
      unwinder,
      find_open_site,
      {range_of(&gettid), range_of(&malloc), extent_of_module(std::bit_cast<const void*>(getauxval(AT_BASE))),
       extent_of_module(unwinder.code())}};
  // libunwind sets itself up on its first use.
  Stack first{};
  fill(first, static_cast<const char*>(__builtin_return_address(0)));

  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(kSignal, &action, nullptr);
}

bool owns_signal() { return current_action().sa_sigaction == on_signal; }

void end() {
  if (owns_signal()) std::signal(kSignal, SIG_DFL);
}

std::uint64_t collect(const std::function<void(const Stack&)>& visit) {
  for (Slot& slot : shared->slots) {
    if (slot.use != Use::full) continue;
    const Stack stack = slot.stack;
    slot.use = Use::free;
    visit(stack);
  }
  return shared->lost.exchange(0);
}

}  // namespace taushim::capture
