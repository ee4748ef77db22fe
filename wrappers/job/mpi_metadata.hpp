#pragma once

#include "core/format/rank_data.hpp"

namespace taushim {

/// What the MPI library says of itself. Without the world model, less may be asked of it.
Metadata mpi_metadata(bool has_world);

}  // namespace taushim
