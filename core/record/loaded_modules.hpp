#pragma once

#include <string_view>

#include "core/data/rank_data.hpp"

namespace taushim {

/// Which loaded file `address` lies in, and where. Code outside every file has no module and keeps its
/// address.
CodeAddress locate_code(const void* address);

struct AddressRange {
  std::uintptr_t first = 0;
  std::uintptr_t size = 0;
  [[nodiscard]] bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - first < size;
  }
};

/// All that is loaded of the file that holds `address`; empty if there is none.
AddressRange extent_of_module(const void* address);

/// Whether the loaded file that holds `address` has a dynamic reference to `symbol`.
bool module_refers_to(const void* address, std::string_view symbol);

}  // namespace taushim
