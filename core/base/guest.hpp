#pragma once

#include <cfenv>
#include <csignal>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>

// How our code behaves inside somebody else's process.
namespace taushim {

/// How many of the two scopes below the calling thread is inside. It may hold one of our locks then, so a
/// call that arrives meanwhile, from a signal handler, must not be recorded.
std::uint32_t& slow_paths_of_this_thread() noexcept;

/// While one lives, our work cannot disturb the calling thread. It leaves errno and the floating-point
/// state as they were, takes no floating-point trap or cancellation, and swallows the SIGPIPE or SIGXFSZ
/// that one of our writes raises.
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

/// Keeps errno alone, for slow paths that make no write and do no floating-point arithmetic.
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

/// Gives the calling thread, which must be ours, a table of descriptors of its own. The application can then
/// close or reuse any number at any moment. None of its own carries over, so whoever
/// is at the other end notices when it closes one. Where the kernel refuses,
/// nothing changes.
void use_private_descriptors() noexcept;

/// As the kernel numbers the calling thread. glibc has `gettid` only from 2.30 on.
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

/// Whether descriptor 2 is still what it was. A program that closes it may open its own data under that
/// number.
bool may_write_to_stderr() noexcept;

/// Writes to standard error past the application's stdio buffers. In an application it gives up if nobody has
/// read from there for a second.
void write_to_stderr(std::string_view text) noexcept;

/// Writes "taushim: <message>" as one line to standard error.
void say(std::string_view message) noexcept;

}  // namespace taushim
