#pragma once

#include <optional>
#include <string>

#include "core/base/output.hpp"
#include "tools/analysis/compare/run_figures.hpp"

namespace taushim {

/// What changed from the runs `a` to the runs `b`. `top` is the most rows in each list.
void write_text_diff(Output& out, const RepeatedRuns& a, const RepeatedRuns& b, std::size_t top);
void write_json_diff(Output& out, const RepeatedRuns& a, const RepeatedRuns& b);

/// Why `b` fails a check that it takes at most `tolerance` longer than `a`; nothing if it passes. With
/// repeats it fails only if the whole interval of the change is over the limit.
std::optional<std::string> regression(const RepeatedRuns& a, const RepeatedRuns& b, double tolerance);

}  // namespace taushim
