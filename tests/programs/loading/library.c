/* Built as a shared library, under one name to link and another to open. */
#include <mpi.h>
#include <stddef.h>

void BARRIER(void) { MPI_Barrier(MPI_COMM_WORLD); /* site: library */ }

void whole_job(void) {
  MPI_Init(NULL, NULL);
  BARRIER();
  MPI_Finalize();
}
