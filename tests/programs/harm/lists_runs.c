/* Runs the shell command that it is given while it is a live job, and is then killed. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  if (system(argv[1]) == 0) raise(SIGKILL); /* NOLINT(cert-env33-c) */
  return 1;
}
