/* Writes as a program that is linked with the real TAU does: its trace as it goes, and its merged profile
 * just before PMPI_Finalize. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>

static int trace;
static int rank;

void Tau_init_initializeTAU(void) {}

int MPI_Init(int* argc, char*** argv) {
  const int result = PMPI_Init(argc, argv);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char name[64];
  snprintf(name, sizeof name, "out/tautrace.%d.0.0.trc", rank);
  trace = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dprintf(trace, "theirs\n");
  return result;
}

int MPI_Finalize(void) {
  if (rank == 0) dprintf(open("out/tauprofile.xml", O_WRONLY | O_CREAT | O_TRUNC, 0600), "theirs\n");
  return PMPI_Finalize();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
