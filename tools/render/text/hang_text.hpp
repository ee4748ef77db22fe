#pragma once

#include "tools/analysis/status/ending.hpp"

namespace taushim::status {

std::string doubt_text(const Doubt& doubt);

/// Who is waited for, mismatches and deadlocks. Safe for a terminal.
std::vector<std::string> hang_lines(const JobStatus& status);

}  // namespace taushim::status
