#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/stacks/readable_memory.hpp"

namespace taushim::kernel {

constexpr long kUnknownCall = -2;

/// The name of a system call that programs often wait or work in, and otherwise its number.
std::string name_of_system_call(long number);

/// Whether the call maps or frees memory.
bool is_memory_call(long number);

/// If the instruction before `address` is a system call, its number or `kUnknownCall`.
std::optional<long> system_call_before(std::uintptr_t address, const OwnMemory& memory);

}  // namespace taushim::kernel
