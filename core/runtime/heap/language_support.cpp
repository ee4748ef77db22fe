// Parts of the C++ runtime that each of our libraries inside the application replaces in its private copy.
#include <cxxabi.h>
#include <unwind.h>

#include <new>

#include "core/base/guest.hpp"
#include "core/runtime/heap/heap.hpp"
#include "shim/backend.h"

// These two avoid thread-local storage, which the loader would allocate on a thread's first use of it. It
// ends the process if it cannot, and a thread's first exception may well be for lack of memory.
std::uint32_t& taushim::slow_paths_of_this_thread() noexcept { return taushim_thread.slow_paths; }

bool taushim::may_write_to_stderr() noexcept { return taushim_may_write_to_stderr(); }

namespace __cxxabiv1 {                                       // NOLINT(bugprone-reserved-identifier)
extern "C" __cxa_eh_globals* __cxa_get_globals() noexcept {  // NOLINT(bugprone-reserved-identifier)
  return reinterpret_cast<__cxa_eh_globals*>(&taushim_thread.exceptions);
}
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __cxa_eh_globals* __cxa_get_globals_fast() noexcept { return __cxa_get_globals(); }
}  // namespace __cxxabiv1

// Each copy of the unwinder initializes a table on its first walk. Without that, it aborts when it is asked
// to catch an exception that another of our libraries threw.
[[gnu::constructor]] static void prepare_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

// A sanitizer can check only its own heap.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// The library's other forms of new and delete call these.
void* operator new(std::size_t size, std::align_val_t alignment) {
  void* const memory = taushim::heap::allocate(size, static_cast<std::size_t>(alignment));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{alignof(std::max_align_t)});
}
void operator delete(void* memory) noexcept { taushim::heap::release(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { taushim::heap::release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  taushim::heap::release(memory);
}

#endif
