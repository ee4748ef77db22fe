#pragma once

#include <cstdint>
#include <string_view>

namespace taushim {

/// Whose code a loaded file holds.
enum class CodeKind : std::uint8_t {
  application,  ///< Includes every library not listed below.
  wrapper,      ///< Our back end, which is on the stack during each MPI call.
  taushim,
  mpi_library,
  mpi4py,
  libc,
  cxx_runtime,
  openmp,
  device,  ///< See `is_device_library`.
};

CodeKind kind_of_module(std::string_view path);

}  // namespace taushim
