#pragma once

#include "core/format/rank_data.hpp"

namespace taushim {

/// The MPI library's versions, and with the world model also the processor name and thread level.
Metadata mpi_metadata(bool has_world);

}  // namespace taushim
