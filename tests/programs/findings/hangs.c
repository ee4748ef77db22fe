/* Jobs that never end, and one that is only slow. */
#include <pthread.h>

#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

static void compute_forever(void) {
  for (;;) pause();
}

static void receive_from(int source, int tag, MPI_Comm comm) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE); /* site: receive */
}

static void receive_pair(void) {
  barriers(5);
  receive_from(1 - rank, 7, WORLD);
}

/* Ranks 0-2 wait round a cycle, on a communicator that numbers them backwards. Rank 3 waits behind it. */
static void long_cycle(void) {
  MPI_Comm backwards;
  MPI_Comm_split(WORLD, rank == 3, -rank, &backwards);
  int value = 0;
  MPI_Request request;
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 5, backwards);
  if (rank == 1) receive_from(0, MPI_ANY_TAG, backwards);
  if (rank == 2) {
    MPI_Irecv(&value, 1, MPI_INT, 2, 6, backwards, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* site: wait */
  }
  barriers(1);
}

static void mismatch(void) {
  barriers(2);
  int value = 0;
  if (rank == 0) MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
  barriers(1);
}

static void last_computes(void) {
  barriers(1);
  if (rank == size - 1) compute_forever();
  int value = 0;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); /* site: allreduce */
}

static void one_finalizes(void) {
  if (rank == 1) receive_from(MPI_ANY_SOURCE, 3, WORLD);
}

static void one_polls(void) {
  if (rank == 1) compute_forever();
  int value = 0, done = 0;
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, 1, 9, WORLD, &request);
  while (!done) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* site: test */
    usleep(1000);
  }
}

static void wait_for_release(void) {
  while (access("release", F_OK) != 0) usleep(10000);
}

static void* send_when_released(void* unused) {
  wait_for_release();
  MPI_Send(&rank, 1, MPI_INT, 3, 0, WORLD);
  return unused;
}

/* Two cycles of waits that are not deadlocks, and end once the file `release` exists. One has a wildcard
 * receive, and the other a thread that has not called MPI yet. */
static void slow(void) {
  pthread_t sender = 0;
  if (rank == 0) receive_from(MPI_ANY_SOURCE, 0, WORLD);
  if (rank == 1) receive_from(0, 0, WORLD);
  if (rank == 2) pthread_create(&sender, NULL, send_when_released, NULL);
  if (rank == 2 || rank == 3) receive_from(5 - rank, 0, WORLD);
  if (rank == 4) wait_for_release();
  const int next[] = {1, MPI_PROC_NULL, MPI_PROC_NULL, 2, 0};
  MPI_Send(&rank, 1, MPI_INT, next[rank], 0, WORLD);
  if (rank == 2) pthread_join(sender, NULL);
}

static void threaded_receive_pair(void) { receive_pair(); }

MAIN(SCENARIO(start, receive_pair), SCENARIO(start, long_cycle), SCENARIO(start, mismatch),
     SCENARIO(start, last_computes), SCENARIO(start, one_finalizes), SCENARIO(start, one_polls),
     SCENARIO(start_with_threads, slow), SCENARIO(start_with_threads, threaded_receive_pair))
