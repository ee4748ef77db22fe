// A C++ plugin, for a C program that has no C++ runtime until it opens this.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

namespace {

// NOLINTNEXTLINE(cert-dcl50-cpp): MPI fixes the signature.
void throw_from_handler(MPI_Comm* /*comm*/, int* /*code*/, ...) { throw std::runtime_error("through MPI"); }

}  // namespace

extern "C" void throw_and_catch() {
  try {
    throw std::runtime_error("plain");
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  MPI_Errhandler handler{};
  MPI_Comm_create_errhandler(throw_from_handler, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  MPI_Barrier(MPI_COMM_WORLD);
}
