/* Makes a long trace for analysis.py: each step exchanges eight fields with two neighbours, and sums a
 * residual. Usage: stencil STEPS
 */
#include <mpi.h>
#include <stdlib.h>

enum { FIELDS = 8, MESSAGES = 2 * FIELDS };

int main(int argc, char** argv) {
  int rank, size;
  double in[MESSAGES], out = 1, residual;
  MPI_Request requests[2 * MESSAGES];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int neighbours[2] = {(rank + 1) % size, (rank + size - 1) % size};
  for (long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; step > 0; step--) {
    for (int i = 0; i < MESSAGES; i++)
      MPI_Irecv(in + i, 1, MPI_DOUBLE, neighbours[i % 2], i, MPI_COMM_WORLD, requests + i);
    for (int i = 0; i < MESSAGES; i++)
      MPI_Isend(&out, 1, MPI_DOUBLE, neighbours[1 - i % 2], i, MPI_COMM_WORLD, requests + MESSAGES + i);
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(&out, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
