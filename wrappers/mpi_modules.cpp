#include "wrappers/mpi_modules.hpp"

#include <algorithm>
#include <array>

#include "core/base/files.hpp"
#include "core/runtime/stacks/code_kind.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "wrappers/library.hpp"

namespace taushim {
namespace {

bool is_module_of_mpi(const std::string& module) {
  return kind_of_module(module) == CodeKind::mpi_library ||
         module == locate_code(reinterpret_cast<const void*>(mpi.Comm_rank)).module;
}

bool is_entry_of_shim(std::string_view symbol) {
  for (unsigned entry = 0; entry < TAUSHIM_ENTRIES; ++entry) {
    if (symbol == mpi.host->entry_name(entry)) return true;
  }
  return false;
}

}  // namespace

bool is_part_of_mpi(const void* code) { return is_module_of_mpi(locate_code(code).module); }

std::set<std::string> libraries_that_bypass_shim() {
  const auto is_named_as_mpi = [](std::string_view symbol) {
    return symbol.starts_with("MPI_") || symbol.starts_with("mpi_");
  };
  const AddressRange shim = extent_of_module(mpi.host);
  std::set<std::string> libraries;
  for (const Import& import : imports_of_all_modules(is_named_as_mpi)) {
    if (import.module.empty() || shim.contains(import.target) || is_module_of_mpi(import.module)) continue;
    if (is_part_of_mpi(import.target) && is_entry_of_shim(import.symbol))
      libraries.insert(Path(import.module).filename());
  }
  return libraries;
}

}  // namespace taushim
