// Where the shim's entries lead. C entries go straight to their wrappers; PMPI and Fortran entries come here.
// Like the wrappers, this is built without exception tables.
#include <utility>

#include "wrappers/call.hpp"
#include "wrappers/lifecycle.hpp"

namespace taushim {
namespace {

// More than any MPI procedure has, with Fortran's error code and string lengths. Spare ones are harmless.
#define TAUSHIM_PARAMETERS                                                                            \
  Word a0, Word a1, Word a2, Word a3, Word a4, Word a5, Word a6, Word a7, Word a8, Word a9, Word a10, \
      Word a11, Word a12, Word a13, Word a14, Word a15
#define TAUSHIM_ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15

// Variadic, so that it is also a right way to call MPI_Pcontrol.
using AnyProcedure = Word (*)(Word, ...);

AnyProcedure procedure_at(void* address) { return reinterpret_cast<AnyProcedure>(address); }

/// Calls whose MPI_ name belongs to a tool ahead of us, so that we see them only under their PMPI_ name.
constinit std::array<std::atomic<bool>, TAUSHIM_CALLS> shadowed{};

/// Fortran entries that last reached their C function, and so need no clock read of their own.
constinit std::array<std::atomic<bool>, TAUSHIM_ENTRIES> reaches_c{};

// Says which C call is about to come on behalf of which caller, and brings back what was said before.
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

// PMPI calls pass through, unless a Fortran entry expects this one or it is all that we will see of the call.
Word pmpi_entry(TAUSHIM_PARAMETERS) {
  const std::uint32_t entry = taushim_thread.entry;
  const std::uint32_t call = entry - TAUSHIM_CALLS;
  if (taushim_thread.expected_call == call + 1 && !taushim_thread.expected_call_arrived) {
    taushim_thread.through_pmpi = true;
    return procedure_at(kWrappers[call])(TAUSHIM_ARGUMENTS);
  }
  const bool is_ours_to_record = TAUSHIM_STARTS_OR_ENDS_MPI(call)
                                     ? !lifecycle::is_under_way()
                                     : shadowed[call].load(std::memory_order_relaxed) && !is_inside_a_call();
  if (!is_ours_to_record) return procedure_at(next_definitions[entry])(TAUSHIM_ARGUMENTS);
  const Expectation expectation(call, __builtin_return_address(0));
  taushim_thread.through_pmpi = true;
  const Word result = procedure_at(kWrappers[call])(TAUSHIM_ARGUMENTS);
  static_cast<void>(expectation.end());
  return result;
}

// The library's own binding converts handles and sentinels, and its C call is the one that we record.
Word fortran_entry(TAUSHIM_PARAMETERS) {
  const std::uint32_t entry = taushim_thread.entry;
  const AnyProcedure next = procedure_at(next_definitions[entry]);
  const void* const caller = __builtin_return_address(0);
  if (is_inside_a_call() && is_inner_call(entry, caller)) return next(TAUSHIM_ARGUMENTS);

  const std::uint32_t call = mpi.host->entry_call(entry);
  const bool reached_c = reaches_c[entry].load(std::memory_order_relaxed);
  const Ticks start = reached_c ? 0 : start_of_finished_call();
  const Expectation expectation(call, caller);
  const Word result = next(TAUSHIM_ARGUMENTS);
  const bool arrived = expectation.end();
  if (arrived != reached_c) reaches_c[entry].store(arrived, std::memory_order_relaxed);
  if (!arrived) record_finished_call(call, caller, __builtin_dwarf_cfa(), start);
  return result;
}

void* bind(unsigned entry, void* next, bool is_shadowed) {
  next_definitions[entry] = next;
  if (entry < TAUSHIM_CALLS) return kWrappers[entry];
  if (entry >= 2 * TAUSHIM_CALLS) return reinterpret_cast<void*>(fortran_entry);
  shadowed[entry - TAUSHIM_CALLS] = is_shadowed;
  return reinterpret_cast<void*>(pmpi_entry);
}

}  // namespace
}  // namespace taushim

extern "C" [[gnu::visibility("default")]] taushim_bind_function* taushim_open_backend(
    const taushim_host* host) {
  return taushim::load_library(*host) ? taushim::bind : nullptr;
}
