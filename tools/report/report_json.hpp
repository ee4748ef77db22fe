#pragma once

#include "tools/report/cells.hpp"
#include "tools/report/report.hpp"

namespace taushim {

Json json_of(const Efficiency& efficiency);

/// The run's name, length, notes and efficiency.
Json facts_of(const Report& report);

Json findings_of(const Report& report);

}  // namespace taushim
