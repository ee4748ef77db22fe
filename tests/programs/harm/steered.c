/* A job whose end the test controls. It prints "started" after MPI_Init, and calls MPI until the file `go`
 * exists. Its last calls would go wrong if taushim had left a stray message or an unfinished collective. It
 * uses no file in taushim's store. */
#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

static void steered(void) {
  start();
  if (rank == 0) puts("started");
  fflush(stdout);
  for (int may_go = 0; may_go == 0; usleep(1000)) {
    may_go = access("go", F_OK) == 0;
    MPI_Bcast(&may_go, 1, MPI_INT, 0, WORLD);
  }
  MPI_Pcontrol(2);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_free(&copy);
  MPI_Status status;
  int from = -1;
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &from, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
               &status);
  CHECK(status.MPI_TAG == 7 && from == (rank + size - 1) % size);
  MPI_Finalize();
  if (rank == 0) puts("done");
}

MAIN(SCENARIO(NULL, steered))
