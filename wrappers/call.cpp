#include "wrappers/call.hpp"

#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "wrappers/mpi_modules.hpp"
#include "wrappers/thread_caches.hpp"

namespace taushim {
namespace {

// Null if measurement has ended, this thread cannot be recorded, or a signal has interrupted our own work.
ThreadRecorder* watching_thread() {
  if (taushim_thread.slow_paths != 0) return nullptr;
  ProcessMeasurement* const measurement = ProcessMeasurement::instance();
  if (measurement == nullptr || measurement->recorder().is_stopped()) return nullptr;
  ThreadRecorder* const thread = recorder_of_this_thread(measurement->recorder());
  if (thread == nullptr || thread->mpi_caches != nullptr) return thread;
  const ErrnoScope keep_errno;
  try {
    thread->mpi_caches = new ThreadCaches;
    return thread;
  } catch (const std::bad_alloc&) {
    measurement->recorder().annotations().count_drop();
    return nullptr;
  }
}

Site& site_of(ThreadRecorder& thread, std::uint32_t call, const void* caller) {
  return thread.site({call, mpi.host->entry_name(call), "MPI"}, caller);
}

}  // namespace

constinit std::array<std::atomic<void*>, TAUSHIM_ENTRIES> next_definitions{};

bool is_inner_call(std::uint32_t entry, const void* caller) noexcept {
  if (watching_thread() == nullptr) return false;
  static constexpr bool kInner = true;
  static constexpr bool kOuter = false;
  PairIndex<const bool>& answers = this_thread_caches().inner_calls;
  if (const bool* const known = answers.find(key_of(caller), entry)) return *known;
  const GuestScope guest;
  try {
    // A callback's tail call also returns into the library, but the library does not import that name.
    const bool is_inner = is_part_of_mpi(caller) && module_refers_to(caller, mpi.host->entry_name(entry));
    answers.insert(key_of(caller), entry, is_inner ? &kInner : &kOuter);
    return is_inner;
  } catch (const std::exception&) {
    return false;
  }
}

Ticks Call::enter(Site& site, std::uintptr_t stack) noexcept { return site.thread->enter(site, stack); }

void Call::leave(Site& site, Ticks start) noexcept { site.thread->leave(site, start); }

// Every call from Fortran comes this way.
Call::Route Call::admit(std::uint32_t call, const void* caller, std::uintptr_t stack) noexcept {
  taushim_thread_state& state = taushim_thread;
  const bool through_pmpi = std::exchange(state.through_pmpi, false);
  void* const next = next_definitions[through_pmpi ? TAUSHIM_CALLS + call : call];
  if (state.expected_call != call + 1 || std::exchange(state.expected_call_arrived, true)) [[unlikely]] {
    return decide(call, caller, stack, next, false);
  }
  const ThreadRecorder* const thread = this_thread_recorder();
  if (Site* const known = thread != nullptr ? thread->known_site(call, state.expected_caller) : nullptr)
      [[likely]] {
    return {known, next};
  }
  return decide(call, caller, stack, next, true);
}

[[gnu::noinline]] Call::Route Call::decide(std::uint32_t call, const void* caller, std::uintptr_t stack,
                                           void* next, bool is_expected) noexcept {
  const taushim_thread_state& state = taushim_thread;
  ThreadRecorder* const thread = watching_thread();
  if (thread == nullptr) {
    // Count a call from a signal handler as dropped, but not the library's own while MPI starts or ends.
    if (state.slow_paths != 0 && state.starts_and_ends == 0 && state.recorder != nullptr)
      ProcessMeasurement::instance()->recorder().annotations().count_drop();
    return {nullptr, next};
  }

  thread->close_abandoned_calls(stack);
  const bool is_inside_mpi = state.expected_call != 0 || thread->is_in_mpi_call();
  if (!is_expected && is_inside_mpi && is_inner_call(call, caller)) return {nullptr, next};
  return {&site_of(*thread, call, is_expected ? state.expected_caller : caller), next};
}

Ticks start_of_finished_call() noexcept {
  return watching_thread() == nullptr ? 0 : ProcessMeasurement::instance()->recorder().clock().now();
}

void record_finished_call(std::uint32_t call, const void* caller, const void* stack, Ticks start) noexcept {
  ThreadRecorder* const thread = watching_thread();
  if (thread == nullptr) return;
  const Ticks end = ProcessMeasurement::instance()->recorder().clock().now();
  thread->close_abandoned_calls(key_of(stack));
  thread->add_finished_call(site_of(*thread, call, caller), start == 0 ? end : start, end);
}

}  // namespace taushim
