#pragma once

#include <cstdint>

#include "wrappers/library.hpp"

// Numbers the collective calls on windows and files, so that a hang in one can be diagnosed. Handles are
// those of `key_of`, and one that is unknown is ignored.
namespace taushim::shared_objects {

/// Call this after the collective on `parent` that made the object has been counted. `type` is one of those
/// in `format::SharedObject`.
void add(std::uintptr_t handle, std::uint64_t type, MPI_Comm parent) noexcept;
void count_collective(std::uintptr_t handle) noexcept;
/// Also counts the call that freed it.
void remove(std::uintptr_t handle) noexcept;

}  // namespace taushim::shared_objects
