/* In each rank one OpenMP thread waits for a message that never comes, and the others wait for that thread.
 */
#include <omp.h>

#include "tests/programs/scenario.h"

static void barrier_after_receive(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1)
      MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* site: receive */
#pragma omp barrier
    MPI_Barrier(MPI_COMM_SELF);
  }
}

MAIN(SCENARIO(start_with_threads, barrier_after_receive))
