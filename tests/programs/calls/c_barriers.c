/* The C half of bindings.F90. */
#include <mpi.h>

#include "tests/programs/naps.h"

void c_barriers(MPI_Fint comm, int count) {
  for (int i = 0; i < count; ++i) MPI_Barrier(MPI_Comm_f2c(comm));
}
