/* A solver whose cells cost more towards one end of the domain, so equal shares of them are unequal work.
 * It asks TAUg how long each rank spent in its timer "rhs", and moves the borders to even that out. */
#include <TAU.h>
#include <TauGlobal.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 4000, STEPS = 10, PHASES = 5 };

static double state[CELLS];

static double right_hand_side(int first, int end) {
  TAU_PROFILE_TIMER(timer, "rhs", "", TAU_USER)
  TAU_PROFILE_START(timer)
  double change = 0;
  for (int cell = first; cell < end; ++cell) {
    const double before = state[cell];
    /* Stiffer cells need more substeps. */
    for (int substep = 0; substep <= cell * cell / 16000; ++substep)
      state[cell] += 1e-3 * (cos(state[cell]) - state[cell]);
    change += fabs(state[cell] - before);
  }
  TAU_PROFILE_STOP(timer)
  return change;
}

/* Takes each rank's cost to be even over its cells, and cuts the total into equal parts. */
static void move_borders(int* borders, const double* costs, int ranks) {
  int* moved = calloc((size_t)ranks, sizeof *moved);
  double total = 0, passed = 0;
  for (int rank = 0; rank < ranks; ++rank) total += costs[rank];
  for (int border = 1, owner = 0; border < ranks; ++border) {
    const double wanted = total * border / ranks;
    while (passed + costs[owner] < wanted) passed += costs[owner++];
    moved[border] =
        borders[owner] + (int)((wanted - passed) / costs[owner] * (borders[owner + 1] - borders[owner]));
  }
  for (int border = 1; border < ranks; ++border) borders[border] = moved[border];
  free(moved);
}

int main(int argc, char** argv) {
  int rank, ranks, view, everyone;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int* borders = calloc((size_t)ranks + 1, sizeof *borders);
  int* numbers = calloc((size_t)ranks, sizeof *numbers);
  double* earlier = calloc((size_t)ranks, sizeof *earlier);
  for (int i = 0; i < ranks; ++i) {
    numbers[i] = i;
    borders[i + 1] = (int)((long)CELLS * (i + 1) / ranks);
  }
  TAU_REGISTER_VIEW("rhs", &view)
  TAU_REGISTER_COMMUNICATOR(numbers, ranks, &everyone)

  for (int phase = 0; phase < PHASES; ++phase) {
    const double start = MPI_Wtime();
    for (int step = 0; step < STEPS; ++step) {
      double change = right_hand_side(borders[rank], borders[rank + 1]);
      MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
      printf("%s: %.1f ms a step, rank 0 has %d cells\n", phase == 0 ? "before" : "after ",
             (MPI_Wtime() - start) / STEPS * 1e3, borders[1]);
    }

    double* costs;
    int known;
    TAU_GET_GLOBAL_DATA(view, everyone, TAU_ALL_TO_ALL, 0, &costs, &known)
    if (known == 0) continue; /* Not under taushim. */
    for (int i = 0; i < ranks; ++i) {
      costs[i] -= earlier[i]; /* The values are cumulative. */
      earlier[i] += costs[i];
      numbers[i] = borders[i + 1] - borders[i];
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, state, numbers, borders, MPI_DOUBLE, MPI_COMM_WORLD);
    move_borders(borders, costs, ranks);
    free(costs);
  }
  free(borders);
  free(numbers);
  free(earlier);
  return MPI_Finalize();
}
