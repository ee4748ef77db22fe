#pragma once

#include <link.h>
#include <functional>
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

/// Runs `visit` on the loaded file that holds `address`, if there is one, while the loader's lock keeps it
/// loaded.
void visit_module_holding(const void* address, const std::function<void(const dl_phdr_info&)>& visit);

/// Whether `fits` accepts the path of any loaded file.
bool has_module(bool (*fits)(std::string_view path));

/// How many files have been loaded, and how many unloaded.
std::pair<std::uint64_t, std::uint64_t> count_loads_and_unloads();

struct LoadedModule {
  AddressRange extent;
  /// The frame of the extent's first address.
  Frame frame;
};
std::vector<LoadedModule> loaded_modules();

/// Call these around `fork`. If another thread holds the loader's lock, it stays locked for ever in the
/// child. So a fork waits for our threads to release it, and they wait for the fork.
void keep_out_of_loader() noexcept;
void allow_into_loader(bool is_child) noexcept;

/// The address range of the loaded file that holds `address`; empty if there is none.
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

std::size_t thread_local_bytes();
/// Returns to the kernel those pages of this thread's thread-local storage that hold only zeros.
void release_thread_local_zeros() noexcept;

}  // namespace taushim
