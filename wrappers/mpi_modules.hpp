#pragma once

#include <set>
#include <string>

// Which of the loaded files are the MPI library's, and which call it.
namespace taushim {

/// Whether `code` belongs to the MPI library, its language bindings or its components.
bool is_part_of_mpi(const void* code);

/// The file names of libraries whose MPI calls go to a definition that the shim does not stand in front of.
std::set<std::string> libraries_that_bypass_shim();

}  // namespace taushim
