#include "core/base/guest.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <exception>

#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::array kWriteSignals = {SIGPIPE, SIGXFSZ};

}  // namespace

GuestScope::GuestScope() : errno_(errno) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  std::feholdexcept(&floating_point_);
  std::fesetround(FE_TONEAREST);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kWriteSignals) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &mask_);
  sigpending(&pending_);
}

GuestScope::~GuestScope() {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : kWriteSignals) {
    if (sigismember(&pending, signal) == 0 || sigismember(&pending_, signal) == 1) continue;
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, signal);
    const timespec at_once{};
    sigtimedwait(&ours, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  std::fesetenv(&floating_point_);
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

ErrnoScope::ErrnoScope() : errno_(errno) {}

ErrnoScope::~ErrnoScope() { errno = errno_; }

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

void write_to_stderr(std::string_view text) noexcept {
  const GuestScope guest;
  while (!text.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(::write(STDERR_FILENO, text.data(), text.size()));
    if (put <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(put));
  }
}

void say(std::string_view message) noexcept {
  try {
    write_to_stderr("taushim: " + printable(message) + "\n");
  } catch (const std::exception&) {
    write_to_stderr("taushim: out of memory\n");
  }
}

}  // namespace taushim
