// Where the shim's entries lead. C entries go straight to their wrappers; PMPI and Fortran entries come here.
// Like the wrappers, this is built without exception tables.
#include <utility>

#include "wrappers/call.hpp"
#include "wrappers/job/lifecycle.hpp"

namespace taushim {
namespace {

// Variadic, so that MPI_Pcontrol can be called through it correctly too.
using AnyProcedure = Word (*)(Word, ...);

AnyProcedure procedure_at(void* address) { return reinterpret_cast<AnyProcedure>(address); }

/// Calls whose MPI_ name belongs to a tool ahead of us, so that we see them only under their PMPI_ name.
constinit std::array<std::atomic<bool>, TAUSHIM_CALLS> shadowed{};

/// For each Fortran entry whose last call reached its C function: that call's index plus one. Otherwise zero.
/// Such entries need no clock reading of their own.
constinit std::array<std::atomic<std::uint16_t>, TAUSHIM_ENTRIES> reached_calls{};

// Announces which C call is about to arrive, and for which caller. `end` restores the outer announcement.
class Expectation {
 public:
  Expectation(std::uint32_t call, const void* caller)
      : outer_call_(std::exchange(taushim_thread.expected_call, call + 1)),
        outer_caller_(std::exchange(taushim_thread.expected_caller, caller)),
        outer_arrived_(std::exchange(taushim_thread.expected_call_arrived, false)) {}

  /// Returns whether the call came.
  [[nodiscard]] bool end() const {
    taushim_thread.expected_call = outer_call_;
    taushim_thread.expected_caller = outer_caller_;
    return std::exchange(taushim_thread.expected_call_arrived, outer_arrived_);
  }

 private:
  std::uint32_t outer_call_;
  const void* outer_caller_;
  bool outer_arrived_;
};

bool is_inside_a_call() {
  const ThreadRecorder* const thread = this_thread_recorder();
  return taushim_thread.expected_call != 0 || (thread != nullptr && thread->is_in_mpi_call());
}

// The rare paths are separate functions, so that the common ones save few registers.
template <class... Words>
[[gnu::noinline]] Word record_pmpi_call(Words... arguments, std::uint32_t call, const void* caller) {
  const Expectation expectation(call, caller);
  taushim_thread.through_pmpi = true;
  const Word result = procedure_at(kWrappers[call])(arguments...);
  static_cast<void>(expectation.end());
  return result;
}

// A PMPI call is recorded only if a Fortran entry expects it, or if we did not see it under its MPI_ name.
template <class... Words>
Word pmpi_entry(Words... arguments) {
  const std::uint32_t entry = taushim_thread.entry;
  const std::uint32_t call = entry - TAUSHIM_CALLS;
  if (taushim_thread.expected_call == call + 1 && !taushim_thread.expected_call_arrived) [[likely]] {
    taushim_thread.through_pmpi = true;
    return procedure_at(kWrappers[call])(arguments...);
  }
  const bool is_ours_to_record = TAUSHIM_STARTS_OR_ENDS_MPI(call)
                                     ? !lifecycle::is_under_way()
                                     : shadowed[call].load(std::memory_order_relaxed) && !is_inside_a_call();
  if (!is_ours_to_record) return procedure_at(next_definitions[entry])(arguments...);
  return record_pmpi_call<Words...>(arguments..., call, __builtin_return_address(0));
}

// The library's binding did its work without the C function. `start` is zero if it was not timed.
[[gnu::noinline]] void record_fortran_call(std::uint32_t entry, const void* caller, const void* stack,
                                           Ticks start) {
  if (reached_calls[entry].load(std::memory_order_relaxed) != 0) reached_calls[entry] = 0;
  record_finished_call(mpi.host->entry_call(entry), caller, stack, start);
}

// For an entry that may not reach its C function, and for a call inside another.
template <class... Words>
[[gnu::noinline]] Word unusual_fortran_entry(Words... arguments, const void* caller, const void* stack) {
  const std::uint32_t entry = taushim_thread.entry;
  const AnyProcedure next = procedure_at(next_definitions[entry]);
  if (is_inside_a_call() && is_inner_call(entry, caller)) return next(arguments...);
  const std::uint32_t call = mpi.host->entry_call(entry);
  const Ticks start = start_of_finished_call();
  const Expectation expectation(call, caller);
  const Word result = next(arguments...);
  if (expectation.end()) {
    reached_calls[entry].store(static_cast<std::uint16_t>(call + 1), std::memory_order_relaxed);
  } else {
    record_fortran_call(entry, caller, stack, start);
  }
  return result;
}

// The library's own binding converts handles and sentinels, and its C call is the one that we record.
template <class... Words>
Word fortran_entry(Words... arguments) {
  taushim_thread_state& state = taushim_thread;
  const std::uint32_t entry = state.entry;
  const std::uint32_t reached = reached_calls[entry].load(std::memory_order_relaxed);
  if (reached == 0 || is_inside_a_call()) [[unlikely]] {
    return unusual_fortran_entry<Words...>(arguments..., __builtin_return_address(0), __builtin_dwarf_cfa());
  }
  // No outer call is expected, so there is no state to restore afterwards.
  state.expected_call = reached;
  state.expected_caller = __builtin_return_address(0);
  state.expected_call_arrived = false;
  const Word result = procedure_at(next_definitions[entry])(arguments...);
  state.expected_call = 0;
  if (!state.expected_call_arrived) [[unlikely]] {
    record_fortran_call(entry, __builtin_return_address(0), __builtin_dwarf_cfa(), 0);
  }
  return result;
}

template <std::size_t... Each>
void* entry_point(bool is_fortran, std::index_sequence<Each...> /*words*/) {
  return is_fortran ? reinterpret_cast<void*>(fortran_entry<decltype(Word{Each})...>)
                    : reinterpret_cast<void*>(pmpi_entry<decltype(Word{Each})...>);
}

void* bind(unsigned entry, void* next, bool is_shadowed) {
  // More words than any MPI procedure takes, counting Fortran's error code and string lengths. Spare words
  // are harmless, but each is copied.
  constexpr std::size_t kMostWords = 16;
  next_definitions[entry] = next;
  if (entry < TAUSHIM_CALLS) return kWrappers[entry];
  const bool is_fortran = entry >= 2 * TAUSHIM_CALLS;
  if (!is_fortran) shadowed[entry - TAUSHIM_CALLS] = is_shadowed;
  return kHasFewWords[mpi.host->entry_call(entry)]
             ? entry_point(is_fortran, std::make_index_sequence<kFewWords>())
             : entry_point(is_fortran, std::make_index_sequence<kMostWords>());
}

}  // namespace
}  // namespace taushim

extern "C" [[gnu::visibility("default")]] taushim_bind_function* taushim_open_backend(
    const taushim_host* host) {
  return taushim::load_library(*host) ? taushim::bind : nullptr;
}
