/* A library between a program and MPI. With -DNAME it is a plugin, whose code lies at the same offsets
 * whatever the name. */
#include <mpi.h>

#include "tests/programs/own_clocks.h"

OUTLINED static int pass_on(double* value, MPI_Op operation) {
  double result = 0;
  return MPI_Reduce_local(value, &result, 1, MPI_DOUBLE, operation) + 1; /* site: pass_on */
}

int layer_reduce(double value, MPI_Op operation) { return pass_on(&value, operation) + 1; /* site: layer */ }

#ifdef NAME
OUTLINED static void NAME(int calls) {
  for (int i = 0; i < calls; ++i) MPI_Barrier(MPI_COMM_SELF);
  BURN(0.2);
}

void run(int calls) { NAME(calls); }
#endif
