/* Heat spreading along a rod, with the usual shape of an MPI code: exchange the edges, compute, reduce.
 * The last rank has four times the cells of the others, which the report shows as waiting. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 2000, CELLS = 100000 };

static void exchange_edges(double* heat, int cells, int left, int right) {
  MPI_Request requests[4];
  MPI_Irecv(&heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&heat[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&heat[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&heat[cells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Returns the largest change on any rank. */
static double diffuse(double* heat, int cells) {
  double change = 0;
  double before = heat[0];
  for (int i = 1; i <= cells; ++i) {
    const double step = 0.25 * (before - 2 * heat[i] + heat[i + 1]);
    before = heat[i];
    heat[i] += step;
    if (fabs(step) > change) change = fabs(step);
  }
  MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return change;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int cells = rank == size - 1 ? 4 * CELLS : CELLS;
  double* heat = malloc(((size_t)cells + 2) * sizeof *heat);
  if (heat == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 0; i < cells + 2; ++i) heat[i] = 20;
  if (rank == 0) heat[0] = 100;

  double change = 0;
  for (int step = 0; step < STEPS; ++step) {
    exchange_edges(heat, cells, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                   rank < size - 1 ? rank + 1 : MPI_PROC_NULL);
    change = diffuse(heat, cells);
  }
  if (rank == 0) printf("largest change after %d steps: %.6f\n", STEPS, change);
  free(heat);
  MPI_Finalize();
  return 0;
}
