/* Two phases: in the first both ranks sleep alike, and in the second rank 0 waits for rank 1. */
#include <TAU.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  TAU_START("setup");
  for (int step = 0; step < 20; ++step) {
    usleep(50000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  TAU_STOP("setup");
  MPI_Pcontrol(1);
  TAU_START("solver");
  for (int step = 0; step < 20; ++step) {
    int sum = 0;
    usleep(rank == 1 ? 50000 : 10000);
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* site: solver */
  }
  TAU_STOP("solver");
  MPI_Finalize();
  return 0;
}
