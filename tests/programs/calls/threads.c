/* Scenarios with several threads in MPI. Each runs on one rank, which sends to itself. */
#include <pthread.h>

#include "tests/programs/scenario.h"

enum { REQUESTS = 1000, VARIANTS = 8 };

static void run_threads(int count, void* (*body)(void*)) {
  pthread_t threads[4];
  static int numbers[] = {0, 1, 2, 3};
  for (int i = 0; i < count; ++i) CHECK(pthread_create(&threads[i], NULL, body, &numbers[i]) == 0);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void exchange(int tag, int messages) {
  for (int i = 0; i < messages; ++i) {
    MPI_Request request;
    int in[4];
    const int out[4] = {0};
    MPI_Irecv(in, 4, MPI_INT, 0, tag, WORLD, &request);
    MPI_Send(out, tag + 1, MPI_INT, 0, tag, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void* exchange_many(void* number) {
  exchange(*(int*)number, 5000);
  return NULL;
}

static void* exchange_one(void* number) {
  exchange(*(int*)number, 1);
  return NULL;
}

static void four_senders(void) { run_threads(4, exchange_many); }

static void short_lived(void) {
  for (int i = 0; i < 600; ++i) run_threads(1, exchange_one);
}

static MPI_Request requests[REQUESTS];

static void* post_receives(void* unused) {
  static int in[REQUESTS][4];
  for (int i = 0; i < REQUESTS; ++i) MPI_Irecv(in[i], 4, MPI_INT, 0, i, WORLD, &requests[i]);
  return unused;
}

/* Returns how many of the `count` requests it completed; `done` were complete before. */
static int complete_some(int variant, int count, MPI_Request* some, int done) {
  int flag = 0;
  int index = 0;
  int indices[REQUESTS];
  switch (variant) {
    case 0: MPI_Wait(&some[done], MPI_STATUS_IGNORE); return 1;
    case 1: MPI_Waitany(count, some, &index, MPI_STATUS_IGNORE); return 1;
    case 2: MPI_Waitall(count, some, MPI_STATUSES_IGNORE); return count;
    case 3: MPI_Waitsome(count, some, &flag, indices, MPI_STATUSES_IGNORE); return flag;
    case 4: MPI_Test(&some[done], &flag, MPI_STATUS_IGNORE); return flag;
    case 5: MPI_Testany(count, some, &index, &flag, MPI_STATUS_IGNORE); return flag;
    case 6: MPI_Testall(count, some, &flag, MPI_STATUSES_IGNORE); return flag ? count : 0;
    default: MPI_Testsome(count, some, &flag, indices, MPI_STATUSES_IGNORE); return flag;
  }
}

static void* complete_receives(void* unused) {
  const int share = REQUESTS / VARIANTS;
  for (int variant = 0; variant < VARIANTS; ++variant) {
    for (int done = 0; done < share;)
      done += complete_some(variant, share, &requests[(size_t)variant * share], done);
  }
  return unused;
}

static void handed_over(void) {
  const int out[3] = {0};
  run_threads(1, post_receives);
  for (int i = 0; i < REQUESTS; ++i) MPI_Send(out, 3, MPI_INT, 0, i, WORLD);
  run_threads(1, complete_receives);
}

MAIN(SCENARIO(start_with_threads, four_senders), SCENARIO(start_with_threads, short_lived),
     SCENARIO(start_with_threads, handed_over))
