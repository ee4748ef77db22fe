#pragma once

#include <optional>
#include <string>

#include "tools/render/tables.hpp"

namespace taushim {

/// Advice on how to record what `table` lists; nothing if it has a row.
std::optional<std::string> advice_if_empty(Report& report, const Table& table);

}  // namespace taushim
