#pragma once

#include <cfenv>
#include <csignal>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>

// How our code behaves inside somebody else's process.
namespace taushim {

/// The number of `GuestScope`s and `ErrnoScope`s open on this thread. While it is not zero the thread may
/// hold one of our locks, so a call that arrives from a signal handler must not be recorded.
std::uint32_t& slow_paths_of_this_thread() noexcept;

/// Shields the calling thread from our work. It restores errno and the floating-point state, holds off
/// floating-point traps and cancellation, and discards any SIGPIPE or SIGXFSZ that our writes raise.
class GuestScope {
 public:
  GuestScope();
  GuestScope(const GuestScope&) = delete;
  GuestScope& operator=(const GuestScope&) = delete;
  ~GuestScope();

 private:
  int errno_;
  int cancel_state_ = 0;
  std::fenv_t floating_point_{};
  sigset_t mask_{};
  sigset_t pending_{};
};

/// A cheaper `GuestScope` that restores only errno, for slow paths without writes or floating point.
class ErrnoScope {
 public:
  ErrnoScope();
  ErrnoScope(const ErrnoScope&) = delete;
  ErrnoScope& operator=(const ErrnoScope&) = delete;
  ~ErrnoScope();

 private:
  int errno_;
};

/// Blocks every signal, so that a thread started meanwhile never takes one meant for the application.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t mask_{};
};

/// Gives the calling thread, which must be ours, a private descriptor table, so that the application cannot
/// close or reuse our descriptors. The table keeps no copy of the application's, so a pipe or socket that the
/// application closes really does close. If the kernel refuses, the table stays shared.
void use_private_descriptors() noexcept;
/// Whether that has worked. Only then may a thread of ours hold a descriptor for long.
bool has_private_descriptors() noexcept;

/// glibc has `gettid` only from 2.30 on.
int kernel_thread_id() noexcept;

/// The result of `make`, or nothing if it throws.
template <class Make>
auto unless_it_throws(Make make) noexcept -> std::optional<decltype(make())> {
  try {
    return make();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Whether descriptor 2 is still the original standard error, and not a file that the program reopened.
bool may_write_to_stderr() noexcept;

/// Writes to standard error, bypassing stdio. In an application it gives up after blocking for a second.
void write_to_stderr(std::string_view text) noexcept;

/// Writes "taushim: <message>" as one line to standard error.
void say(std::string_view message) noexcept;

}  // namespace taushim
