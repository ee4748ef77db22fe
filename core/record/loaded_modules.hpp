#pragma once

#include <string_view>

#include "core/data/rank_data.hpp"

namespace taushim {

/// Which loaded file `address` lies in, and where. Code outside every file has no module and keeps its
/// address.
CodeAddress locate_code(const void* address);

/// Whether the loaded file that holds `address` has a dynamic reference to `symbol`.
bool module_refers_to(const void* address, std::string_view symbol);

}  // namespace taushim
