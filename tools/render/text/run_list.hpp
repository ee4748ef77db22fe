#pragma once

#include <span>

#include "core/base/output.hpp"
#include "tools/analysis/compare/run_entry.hpp"

namespace taushim {

/// `format` is text, csv or json.
void write_run_list(Output& out, std::span<const RunEntry> runs, std::string_view format);

}  // namespace taushim
