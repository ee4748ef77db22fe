#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/runtime/api/this_thread.hpp"
#include "wrappers/library.hpp"

namespace taushim {

/// For each entry of the shim, the real definition to which calls are forwarded.
extern std::array<std::atomic<void*>, TAUSHIM_ENTRIES> next_definitions;

/// The generated wrappers, by call.
extern const std::array<void*, TAUSHIM_CALLS> kWrappers;

/// `kHasFewWords` tells for each call whether `kFewWords` words hold its arguments in every language.
constexpr std::size_t kFewWords = 8;
extern const std::array<bool, TAUSHIM_CALLS> kHasFewWords;

/// One MPI call on its way through a wrapper.
///
/// It has no destructor, and wrappers are built without exception tables: the application's error handlers
/// may throw or longjmp through us, and its unwinder must find nothing of ours to run.
class Call {
 public:
  [[gnu::always_inline]] Call(std::uint32_t call, const void* caller, const void* stack)
      : thread_(this_thread_recorder()), stack_(reinterpret_cast<std::uintptr_t>(stack)) {
    if (thread_ != nullptr && taushim_thread.expected_call == 0) [[likely]] {
      route_.site = thread_->known_site(call, caller);
    }
    route_.next = next_definitions[call].load(std::memory_order_relaxed);
    if (route_.site == nullptr) [[unlikely]] {
      route_ = admit(call, caller, stack_);
      thread_ = this_thread_recorder();
    }
  }

  /// False for the MPI library's inner calls, and once measurement has ended.
  [[nodiscard]] bool is_watched() const { return route_.site != nullptr; }
  [[nodiscard]] Site& site() const { return *route_.site; }
  [[nodiscard]] std::uintptr_t stack() const { return stack_; }
  [[nodiscard]] ThreadRecorder& thread() const { return *thread_; }

  template <class Function = void, class... Arguments>
  [[nodiscard, gnu::always_inline]] int next(Arguments... arguments) const {
    using Pointer = std::conditional_t<std::is_void_v<Function>, int (*)(Arguments...), Function>;
    return reinterpret_cast<Pointer>(route_.next)(arguments...);
  }

  /// Counts `real` and times it, with none of our own work between the two clock reads. Hundreds of wrappers
  /// use this one, so its work is not inlined.
  template <class Real>
  [[nodiscard, gnu::always_inline]] int time(Real real) const {
    const Ticks start = enter(site(), stack_);
    const int result = real();
    leave(site(), start);
    return result;
  }

  /// For a call that moves data. Unlike a call such as MPI_Initialized, it proves that this thread may use
  /// MPI now.
  template <class Real>
  [[nodiscard, gnu::always_inline]] int communicate(Real real) const {
    ThreadRecorder& recorder = thread();
    const Ticks start = recorder.enter(site(), stack_, Moment::communicating);
    const int result = real();
    recorder.leave(site(), start);
    return result;
  }

  /// For a call that waits for no other rank, and so may be timed by sampling.
  template <class Real>
  [[nodiscard, gnu::always_inline]] int sample(Real real, Moment moment) const {
    ThreadRecorder& recorder = thread();
    if (recorder.enter_untimed(site(), stack_)) [[likely]] {
      const int result = real();
      recorder.leave_untimed_call(site());
      return result;
    }
    const Ticks start = recorder.enter(site(), stack_, moment);
    const int result = real();
    recorder.leave_short_call(site(), start);
    return result;
  }

  /// For a call that may block. `targets` records what it waits for, so that a hang can be diagnosed.
  template <class WaitTargets, class Real>
  [[nodiscard, gnu::always_inline]] int wait(WaitTargets&& targets, Real real) const {
    targets.write_to(thread().waiting_at(site()));
    return communicate(real);
  }

  /// For a call that sets `*found` to zero if nothing was complete.
  template <class WaitTargets, class Real>
  [[nodiscard, gnu::always_inline]] int poll(WaitTargets&& targets, Real real, const int* found) const {
    ThreadRecorder& recorder = thread();
    if (recorder.enter_untimed(site(), stack_)) [[likely]] {
      const int result = real();
      recorder.leave_untimed_poll(site(), result == MPI_SUCCESS && *found == 0);
      return result;
    }
    targets.write_to(recorder.waiting_at(site()));
    const Ticks start = recorder.enter(site(), stack_, Moment::communicating);
    const int result = real();
    recorder.leave_poll(site(), start, result == MPI_SUCCESS && *found == 0);
    return result;
  }

 private:
  struct Route {
    Site* site;
    void* next;
  };

  static Ticks enter(Site& site, std::uintptr_t stack) noexcept;
  static void leave(Site& site, Ticks start) noexcept;
  static Route admit(std::uint32_t call, const void* caller, std::uintptr_t stack) noexcept;
  static Route decide(std::uint32_t call, const void* caller, std::uintptr_t stack, void* next,
                      bool is_expected) noexcept;

  Route route_{};
  /// The site has this too, but reading it there would wait for the site's cache line.
  ThreadRecorder* thread_;
  std::uintptr_t stack_;
};

/// A clock reading for `record_finished_call`.
Ticks start_of_finished_call() noexcept;

/// Counts a call that has ended without reaching a wrapper. `start` is zero if it was not timed.
void record_finished_call(std::uint32_t call, const void* caller, const void* stack, Ticks start) noexcept;

/// Whether a call comes from the MPI library or its bindings, and not from an application's callback.
bool is_inner_call(std::uint32_t entry, const void* caller) noexcept;

}  // namespace taushim
