#pragma once

#include "tools/analysis/verdict/report.hpp"
#include "tools/render/json.hpp"

namespace taushim {

/// The first members of the JSON report: the run's name, length, notes, efficiency, budget and metrics.
Json facts_of(const Report& report);

Json findings_of(const Report& report);

}  // namespace taushim
