/* Planted causes, each of which ends its steps in the way that the second argument names. */
#include <fcntl.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

enum { STEPS = 6, USUAL_MS = 20, SLOW_MS = 100 };

static MPI_Win window;
static char message[1 << 20];

static void work(int milliseconds) { COMPUTE_FOR(milliseconds / 1e3); }

static int is_shape(const char* name) { return strcmp(arguments[2], name) == 0; }

static void meet(void) {
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  int in = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (is_shape("collective")) MPI_Allreduce(&rank, &in, 1, MPI_INT, MPI_SUM, WORLD); /* site: collective */
  if (is_shape("one_sided")) MPI_Win_fence(0, window);                               /* site: one_sided */
  if (is_shape("blocking")) {
    MPI_Sendrecv_replace(&in, 1, MPI_INT, next, 0, previous, 0, WORLD, statuses); /* site: blocking */
  }
  if (!is_shape("nonblocking")) return;
  MPI_Irecv(&in, 1, MPI_INT, previous, 0, WORLD, &requests[0]);
  MPI_Isend(&rank, 1, MPI_INT, next, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses); /* site: nonblocking */
}

static void imbalance(void) { work(rank == 1 ? SLOW_MS : USUAL_MS); }

static void moving_imbalance(void) {
  static int step;
  work(step++ % size == rank ? SLOW_MS : USUAL_MS);
}

/* Rank 1 works only once it has heard from rank 0. */
static void chain(void) {
  if (rank != 0) MPI_Recv(message, 8, MPI_CHAR, 0, 1, WORLD, MPI_STATUS_IGNORE); /* site: chain */
  work(2 * USUAL_MS);
  if (rank == 0) MPI_Send(message, 8, MPI_CHAR, 1, 1, WORLD);
}

/* The receive is posted in time, but its rank then stays out of MPI. */
static void no_progress(void) {
  MPI_Request request;
  if (rank == 1) MPI_Irecv(message, sizeof message, MPI_CHAR, 0, 1, WORLD, &request);
  work(rank == 1 ? SLOW_MS : 2);
  if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(message, sizeof message, MPI_CHAR, 1, 1, WORLD); /* site: no_progress */
  if (rank == 0) work(SLOW_MS - 2);
}

static void file_io(void) {
  work(USUAL_MS);
  const int file = rank == 1 ? open("snapshot.bin", O_WRONLY | O_CREAT, 0666) : -1;
  for (const double end = wall() + SLOW_MS / 1e3; file >= 0 && wall() < end;)
    CHECK(pwrite(file, message, sizeof message, 0) > 0); /* site: file_io */
  if (file >= 0) close(file);
}

OUTLINED static void serial_part(void) { BURN(SLOW_MS / 1e3); /* site: idle_threads */ }

static void idle_threads(void) {
  serial_part();
#pragma omp parallel num_threads(2)
  BURN(USUAL_MS / 1e3);
}

/* The first argument's step runs over and over. */
int main(int argc, char** argv) {
  const struct scenario all[] = {SCENARIO(NULL, imbalance), SCENARIO(NULL, moving_imbalance),
                                 SCENARIO(NULL, chain),     SCENARIO(NULL, no_progress),
                                 SCENARIO(NULL, file_io),   SCENARIO(NULL, idle_threads)};
  CHECK(argc == 3);
  arguments = argv;
  start();
  if (is_shape("one_sided")) PMPI_Win_create(message, sizeof message, 1, MPI_INFO_NULL, WORLD, &window);
  PMPI_Barrier(WORLD);
  for (int step = 0; step < STEPS; ++step) {
    for (size_t i = 0; i < sizeof all / sizeof *all; ++i) {
      if (strcmp(all[i].name, argv[1]) == 0) all[i].body();
    }
    meet();
  }
  if (is_shape("one_sided")) PMPI_Win_free(&window);
  return MPI_Finalize();
}
