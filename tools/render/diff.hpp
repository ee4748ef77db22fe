#pragma once

#include <optional>
#include <string>

#include "core/base/output.hpp"
#include "tools/analysis/report.hpp"

namespace taushim {

/// What changed from run `a` to run `b`.
void write_text_diff(Output& out, const Report& a, const Report& b);
void write_json_diff(Output& out, const Report& a, const Report& b);

/// Why `b` fails a check that it takes at most `tolerance` longer than `a`; nothing if it passes.
std::optional<std::string> regression(const JobSummary& a, const JobSummary& b, double tolerance);

}  // namespace taushim
