/* Two phases: in the first both ranks work alike, and in the second rank 0 waits for rank 1. */
#include <TAU.h>
#include <mpi.h>

#include "tests/programs/own_clocks.h"

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  TAU_START("setup");
  for (int step = 0; step < 20; ++step) {
    COMPUTE_FOR(0.05);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  TAU_STOP("setup");
  MPI_Pcontrol(1);
  TAU_START("solver");
  for (int step = 0; step < 20; ++step) {
    int sum = 0;
    COMPUTE_FOR(rank == 1 ? 0.05 : 0.01);
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* site: solver */
  }
  TAU_STOP("solver");
  MPI_Finalize();
  return 0;
}
