#pragma once

#include "tools/analysis/report.hpp"
#include "tools/analysis/run_figures.hpp"

namespace taushim {

/// Taken from the JSON report, so that a comparison cannot disagree with it. Findings are those of the
/// profile: a trace takes long to read, and one run may have it and the next not.
RunFigures figures_of(Report report);

}  // namespace taushim
