/* Two OpenMP threads, of which one is idle for a part of each step. It prints their true efficiency. */
#include <mpi.h>

#include "tests/programs/own_clocks.h"

OUTLINED static double work(double seconds) {
  const double begin = on_cpu();
  BURN(seconds);
  return on_cpu() - begin;
}

int main(void) {
  int granted = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
  const double begin = wall();
  double worked = 0;
  for (int step = 0; step < 3; ++step) {
#pragma omp parallel num_threads(2) reduction(+ : worked)
    worked += work(0.1);
    worked += work(0.15);
  }
  tell("efficiency", worked / (2 * (wall() - begin)));
  return MPI_Finalize();
}
