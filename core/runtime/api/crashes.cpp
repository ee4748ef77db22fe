#include "core/runtime/api/crashes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "core/base/guest.hpp"
#include "core/runtime/api/libc_stand_ins.hpp"

namespace taushim {
namespace {

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

constinit ProcessMeasurement* crash_listener = nullptr;
constinit std::add_pointer_t<int(int)> real_raise = nullptr;
constinit std::add_pointer_t<void()> real_abort = nullptr;
constinit std::add_pointer_t<void(const char*, const char*, unsigned, const char*)> real_assert_fail =
    nullptr;
constinit std::array<struct sigaction, kFatalSignals.size()> earlier_actions{};

std::size_t index_of_signal(int signal) {
  return static_cast<std::size_t>(std::ranges::find(kFatalSignals, signal) - kFatalSignals.begin());
}

// Not inlined, so that the stand-ins end in a jump, and a core file shows no frame of ours.
[[gnu::noinline]] void note_signal(int signal) {
  if (index_of_signal(signal) < kFatalSignals.size())
    crash_listener->note_departure(format::Departure::signal, signal);
}

int raise_signal(int signal) {
  note_signal(signal);
  return real_raise(signal);
}

void abort_process() {
  note_signal(SIGABRT);
  real_abort();
}

// This reaches abort inside libc, where no stand-in is.
void fail_assertion(const char* assertion, const char* file, unsigned line, const char* function) {
  note_signal(SIGABRT);
  real_assert_fail(assertion, file, line, function);
}

// It serves once. The earlier action then gets the same signal: a fault happens again when we return, and a
// signal that was sent is sent anew.
void on_fatal_signal(int signal, siginfo_t* cause, void* /*context*/) {
  const ErrnoScope keep_errno;
  note_signal(signal);
  sigaction(signal, &earlier_actions[index_of_signal(signal)], nullptr);
  if (cause->si_code <= 0) syscall(SYS_rt_tgsigqueueinfo, getpid(), kernel_thread_id(), signal, cause);
}

void install_handlers() {
  // After an overflow, a handler can run only on a stack of its own.
  signal_samples::lend_signal_stack();
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i)
    sigaction(kFatalSignals[i], &action, &earlier_actions[i]);
}

}  // namespace

void watch_for_crashes(const taushim_host& host, ProcessMeasurement& measurement) noexcept {
  crash_listener = &measurement;
  const auto install = [&](LibcEntry entry, auto* stand_in, auto*& real) {
    real = reinterpret_cast<decltype(stand_in)>(host.libc_function(entry));
    if (real != nullptr) host.set_stand_in(entry, reinterpret_cast<void*>(stand_in));
  };
  install(entry_raise, raise_signal, real_raise);
  install(entry_abort, abort_process, real_abort);
  install(entry___assert_fail, fail_assertion, real_assert_fail);
  if (measurement.settings().crash_site) install_handlers();
}

}  // namespace taushim
