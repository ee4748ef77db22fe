/* 10,000 sites, called for as many seconds as the argument says. It prints the seconds of its loop and of
 * MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TEN(x) x x x x x x x x x x

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) { /* NOLINT(readability-function-size) */
  int size = 0;
  MPI_Init(&argc, &argv);
  const double began = now();
  do {
    TEN(TEN(TEN(TEN(MPI_Comm_size(MPI_COMM_WORLD, &size);)))) /* site: many */
    MPI_Barrier(MPI_COMM_SELF);
  } while (now() - began < strtod(argv[1], NULL));
  const double ended = now();
  MPI_Finalize();
  printf("%f %f\n", ended - began, now() - ended);
  return 0;
}
