#pragma once

#include <cstdint>
#include <functional>

#include "core/runtime/messages/transport.hpp"

namespace taushim {

/// Collective: returns the nanoseconds to add to `now` to get rank 0's time. Each rank measures against its
/// parent in a binomial tree, so the job takes a logarithmic number of steps.
std::int64_t measure_clock_offset(Transport& peers, const std::function<std::int64_t()>& now) noexcept;

}  // namespace taushim
