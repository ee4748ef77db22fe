#include "core/runtime/stacks/code_kind.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/format/device_libraries.hpp"

namespace taushim {

CodeKind kind_of_module(std::string_view path) {
  using enum CodeKind;
  // Prefixes of file names. The first match wins.
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, CodeKind>>({
      {"libtaushim.", taushim},
      {"libtaushim-core.", taushim},
      {"libtaushim-api.", taushim},
      {"libtaushim-ttf.", application},
      {"libtaushim-", wrapper},
      {"libmpi.", mpi_library},
      {"libmpi_", mpi_library},
      {"libmpich", mpi_library},
      {"libmpifort", mpi_library},
      {"libopen-pal.", mpi_library},
      {"libmca_", mpi_library},
      {"libompi", mpi_library},
      {"mca_", mpi_library},
      {"libc.", libc},
      {"libc-", libc},
      {"libpthread", libc},
      {"ld-linux", libc},
      {"libstdc++", cxx_runtime},
      {"libgomp", openmp},
      {"libomp.", openmp},
      {"libomp-", openmp},
      {"libiomp5", openmp},
  });
  const std::string_view name = file_name(path);
  if (name.starts_with("MPI.") && path.find("/mpi4py/") != std::string_view::npos) return mpi4py;
  if (is_device_library(name)) return device;
  const auto* const found =
      std::ranges::find_if(kKinds, [&](const auto& row) { return name.starts_with(row.first); });
  return found != kKinds.end() ? found->second : application;
}

}  // namespace taushim
