#pragma once

#include <cstddef>

// Our own heap inside the application. A signal handler may call us while malloc is locked, as when it calls
// exit and an exit handler asks MPI_Finalized; and the application may have replaced malloc.
namespace taushim::heap {

/// `alignment` is at most 64. Null if there is no memory, or if a signal has interrupted this thread inside
/// the heap.
void* allocate(std::size_t size, std::size_t alignment) noexcept;
void release(void* memory) noexcept;

}  // namespace taushim::heap
