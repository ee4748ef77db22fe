/* A program that needs only libc, of any kind and age. It prints how many of its weak references were
 * resolved. */
#include <stdio.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))
WEAK void MPI_Init(void);
WEAK void MPI_Comm_rank(void);
WEAK void MPI_Initialized(void);
WEAK void mpi_init_(void);
WEAK void ps_tool_initialize(void);

int main(int argc, char** argv) {
  int step = 0;
  if (argc > 1 && fscanf(stdin, "%d", &step) < 0) return argv == NULL; /* NOLINT(cert-err34-c) */
  if (ps_tool_initialize != NULL) ps_tool_initialize();
  fprintf(stdout, "step %d, found %d\n", step,
          (MPI_Init != NULL) + (MPI_Comm_rank != NULL) + (MPI_Initialized != NULL) + (mpi_init_ != NULL) +
              (ps_tool_initialize != NULL));
  return 0;
}
