#pragma once

#include "tools/analysis/survey/efficiency.hpp"
#include "tools/analysis/verdict/report.hpp"
#include "tools/render/cells.hpp"

namespace taushim {

Json json_of(const Efficiency& efficiency);

/// The run's name, length, notes and efficiency.
Json facts_of(const Report& report);

Json findings_of(const Report& report);

}  // namespace taushim
