#pragma once

#include <stdexcept>

#include "core/settings/settings.hpp"

namespace taushim {

/// The settings ask that this process be not measured. That is no failure, so nothing is printed.
struct LeftAlone : std::exception {};

/// Throws `LeftAlone` if TAUSHIM_DISABLE is on, or TAUSHIM_SKIP_PROGRAMS names this program.
void throw_if_left_alone(const Settings& settings);

}  // namespace taushim
