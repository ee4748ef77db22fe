/* Programs whose traces are known. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/programs/scenario.h"

static char buffer[4096];

/* Rank 0 sends 1, 2, ... 8 bytes, all with one tag. Rank 1 completes its receives from the last to the first.
 */
static void out_of_order(void) {
  enum { kMessages = 8 };
  MPI_Comm reversed;
  MPI_Request requests[kMessages];
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  for (size_t i = 0; i < kMessages; ++i) {
    if (rank == 0) {
      MPI_Send(buffer, (int)i + 1, MPI_CHAR, 0, 5, reversed); /* site: ordered send */
    } else {
      MPI_Irecv(buffer + 16 * i, 16, MPI_CHAR, i % 2 ? MPI_ANY_SOURCE : 1, i % 3 ? MPI_ANY_TAG : 5, reversed,
                &requests[i]);
    }
  }
  for (int i = kMessages - 1; rank == 1 && i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  MPI_Ibcast(buffer, 100, MPI_CHAR, 0, reversed, requests);
  MPI_Barrier(WORLD);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void ping_pong(void) {
  for (int round = 0; round < 200; ++round) {
    for (int sender = 0; sender < 2; ++sender) {
      if (rank == sender) MPI_Send(buffer, 8, MPI_CHAR, 1 - rank, 0, WORLD);
      if (rank != sender) MPI_Recv(buffer, 8, MPI_CHAR, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    usleep(1000);
  }
}

/* Two shifts around a ring, with a pause between them. */
static void two_phases(void) {
  for (int tag = 1; tag <= 2; ++tag) {
    MPI_Sendrecv_replace(buffer, 8, MPI_CHAR, (rank + 1) % size, tag, (rank + size - 1) % size, tag, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0 && tag == 1) usleep(200000);
    MPI_Bcast(buffer, 1, MPI_CHAR, 0, WORLD);
  }
}

static volatile sig_atomic_t children_seen;

static void count_child(int signal_number) { children_seen += signal_number == SIGCHLD; }

static void watch_for_children(void) {
  start();
  signal(SIGCHLD, count_child);
  barriers(3);
  MPI_Finalize();
  CHECK(children_seen == 0 && waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
  FILE* const maps = fopen("/proc/self/maps", "r");
  while (fgets(buffer, sizeof buffer, maps) != NULL)
    CHECK(strstr(buffer, "/libotf2") == NULL && strstr(buffer, "/libopen-trace-format") == NULL);
  fclose(maps);
}

MAIN(SCENARIO(start, out_of_order), SCENARIO(start, ping_pong), SCENARIO(start, two_phases),
     SCENARIO(NULL, watch_for_children))
