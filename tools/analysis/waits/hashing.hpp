#pragma once

#include <cstdint>

namespace taushim {

/// A hash of integers. It is the same on every machine, so it may be stored or compared between processes.
template <class... Number>
constexpr std::uint64_t hash_of(Number... numbers) {
  std::uint64_t hash = 1;
  const auto mix = [&](std::uint64_t number) {
    hash = (hash ^ number) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  (mix(static_cast<std::uint64_t>(numbers)), ...);
  return hash;
}

}  // namespace taushim
