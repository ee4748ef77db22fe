#include "core/base/guest.hpp"

#include <pthread.h>
#include <unistd.h>

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <exception>

#include "core/base/file_requests.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::array kWriteSignals = {SIGPIPE, SIGXFSZ};

}  // namespace

// Inside an application, core/runtime/heap/language_support.cpp overrides these two weak definitions.
[[gnu::weak]] std::uint32_t& slow_paths_of_this_thread() noexcept {
  static constinit thread_local std::uint32_t count = 0;
  return count;
}

[[gnu::weak]] bool may_write_to_stderr() noexcept { return true; }

GuestScope::GuestScope() : errno_(errno) {
  ++slow_paths_of_this_thread();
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
  --slow_paths_of_this_thread();
}

ErrnoScope::ErrnoScope() : errno_(errno) { ++slow_paths_of_this_thread(); }

ErrnoScope::~ErrnoScope() {
  errno = errno_;
  --slow_paths_of_this_thread();
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

int kernel_thread_id() noexcept { return static_cast<int>(syscall(SYS_gettid)); }

// Uses raw system calls, or libraries that track the application's descriptors would see them as closed.
namespace {
constinit std::atomic<bool> descriptors_are_shared = false;
}  // namespace

bool has_private_descriptors() noexcept { return !descriptors_are_shared; }

void use_private_descriptors() noexcept {
  constexpr long kCloseRange = 436, kUnshare = 2;  // Older headers lack them.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (syscall(kCloseRange, 0, ~0U, kUnshare) != 0) {
    // Before Linux 5.9: unshare, then close the copies, or the application's pipes would stay open.
    if (syscall(SYS_unshare, CLONE_FILES) != 0) return descriptors_are_shared.store(true);
    const auto open = unless_it_throws([] { return names_in("/proc/thread-self/fd"); });
    for (const std::string& name : open.value_or(std::set<std::string>()))
      syscall(SYS_close, std::strtol(name.c_str(), nullptr, 10));
  }
  // Those libraries see our later calls. Fill the low numbers, so that ours differ from the application's.
  const auto taken = static_cast<long>(std::min<rlim_t>(limit.rlim_cur / 2, 512));
  const long filler = syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
  for (long number = filler; number >= 0 && number < taken;)
    number = syscall(SYS_fcntl, filler, F_DUPFD_CLOEXEC, 0);
}

void write_to_stderr(std::string_view text) noexcept {
  const GuestScope guest;
  const int patience_ms = FileRequestRunner::of_process() != nullptr ? 1000 : -1;
  while (!text.empty() && may_write_to_stderr()) {
    // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
    pollfd room{STDERR_FILENO, POLLOUT, 0};
    if (TEMP_FAILURE_RETRY(poll(&room, 1, patience_ms)) <= 0) return;
    const ssize_t put =
        TEMP_FAILURE_RETRY(::write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF)));
    if (put <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(put));
  }
}

void say(std::string_view message) noexcept {
  try {
    write_to_stderr("taushim: " + printable(message) + "\n");
  } catch (const std::exception&) {
    // Out of memory: build the line on the stack.
    std::array<char, 256> line{"taushim: "};
    char* end = line.data() + std::strlen(line.data());
    for (const char letter : message.substr(0, line.size() / 2))
      *end++ = letter >= ' ' && letter <= '~' ? letter : '?';
    *end++ = '\n';
    write_to_stderr({line.data(), end});
  }
}

}  // namespace taushim
