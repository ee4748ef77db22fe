#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "wrappers/library.hpp"

namespace taushim {

/// A cache of the sizes of predefined types, which are never freed. Each word packs a handle above a 16-bit
/// size, so threads need no lock. For a derived type, MPI is asked each time.
namespace type_cache {

constexpr unsigned kSizeBits = 16;
constexpr std::uint64_t kDerived = (1U << kSizeBits) - 1;

extern std::array<std::atomic<std::uint64_t>, 512> words;

inline std::atomic<std::uint64_t>& word_for(std::uintptr_t handle) {
  return words[(handle * 0x9E3779B97F4A7C15ULL) >> 55];
}

/// `kDerived` unless the size is in the cache.
inline std::uint64_t find(MPI_Datatype type) {
  const std::uint64_t word = word_for(key_of(type)).load(std::memory_order_relaxed);
  return word >> kSizeBits == key_of(type) ? word & kDerived : kDerived;
}

inline void store(MPI_Datatype type, std::uint64_t size) {
  if (key_of(type) >> (64 - kSizeBits) == 0)
    word_for(key_of(type)).store(key_of(type) << kSizeBits | size, std::memory_order_relaxed);
}

std::uint64_t ask_library(MPI_Datatype type) noexcept;

}  // namespace type_cache

/// `type` must be valid.
inline std::uint64_t size_of(MPI_Datatype type) {
  const std::uint64_t word = type_cache::word_for(key_of(type)).load(std::memory_order_relaxed);
  const std::uint64_t size = word & type_cache::kDerived;
  if (word >> type_cache::kSizeBits == key_of(type) && size != type_cache::kDerived) [[likely]] {
    return size;
  }
  return type_cache::ask_library(type);
}

/// With no elements MPI may accept any type, so it is not looked at.
inline std::uint64_t bytes_of(MPI_Count count, MPI_Datatype type) {
  if (count <= 0) [[unlikely]] {
    return 0;
  }
  return static_cast<std::uint64_t>(count) * size_of(type);
}

}  // namespace taushim
