#pragma once

#include <string_view>
#include <vector>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Which loaded file `address` lies in, and where. Code outside every file has no module and keeps its
/// address.
Frame locate_code(const void* address);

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

/// A reference of a loaded file to a symbol, and where the loader has bound it.
struct Import {
  /// Empty for the program.
  std::string module;
  std::string symbol;
  const void* target;
};

/// The references of all loaded files to the symbols that `is_wanted` accepts.
std::vector<Import> imports_of_all_modules(bool (*is_wanted)(std::string_view symbol));

/// The thread-local storage of all loaded files.
std::size_t thread_local_bytes();

}  // namespace taushim
