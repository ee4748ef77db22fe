/* An MPI that nobody has heard of, and with -DPROGRAM a program for it. */
#include <stdio.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Barrier(long comm);

#ifdef PROGRAM
int main(int argc, char** argv) { return MPI_Init(&argc, &argv) + (MPI_Barrier(41) != 42); }
#else
int MPI_Init(int* argc, char*** argv) { /* NOLINT(readability-non-const-parameter) */
  return printf("started with %d\n", *argc) < 0 || argv == NULL;
}

int PMPI_Init(int* argc, char*** argv) __attribute__((alias("MPI_Init")));

int MPI_Barrier(long comm) { return (int)comm + 1; }
#endif
