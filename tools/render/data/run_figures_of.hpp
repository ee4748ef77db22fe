#pragma once

#include "tools/analysis/compare/run_figures.hpp"
#include "tools/analysis/verdict/report.hpp"

namespace taushim {

/// Taken from the JSON report, so that a comparison cannot disagree with it. Findings are those of the
/// profile: a trace takes long to read, and one run may have it and the next not.
RunFigures figures_of(Report&& report);

}  // namespace taushim
