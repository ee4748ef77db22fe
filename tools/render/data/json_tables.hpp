#pragma once

#include <cstddef>
#include <span>

#include "core/base/output.hpp"
#include "tools/render/tables.hpp"

namespace taushim {

/// Writes each table as a member of the JSON object that `out` has open. Reading the ranks takes longer than
/// listing their rows, so a pass for one table also makes later ones, in up to `most_held_bytes` of memory.
void write_json_tables(Output& out, Report& report, std::span<const Table> tables,
                       std::size_t most_held_bytes = std::size_t{320} << 20);

}  // namespace taushim
