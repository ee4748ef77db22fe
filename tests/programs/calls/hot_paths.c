/* Calls over many requests, and calls that are timed by sampling. Each runs on one rank, which sends to
 * itself.
 */
#include <pthread.h>

#include "tests/programs/scenario.h"

enum { MANY = 600, ROUNDS = 20 };

static const int out[4];
static void (*next_action)(void);

/* inside_calls.c calls this from within an MPI call. */
void inside_call(void) {
  void (*const action)(void) = next_action;
  next_action = NULL;
  if (action != NULL) action();
}

static void in_thread(void* (*body)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
  pthread_join(thread, NULL);
}

static void send_and_wait(int ints, MPI_Request* request, void (*action)(void)) {
  int index = 0;
  MPI_Send(out, ints, MPI_INT, 0, ints, WORLD);
  next_action = action;
  MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE);
}

static int in[4];
static MPI_Request reused, third;

static void* post_third(void* unused) {
  MPI_Irecv(in, 4, MPI_INT, 0, 3, WORLD, &third); /* site: third */
  CHECK(third == reused);
  return unused;
}

static void start_third(void) { in_thread(post_third); }

static void* receive_second(void* unused) {
  MPI_Request request;
  MPI_Irecv(in, 4, MPI_INT, 0, 2, WORLD, &request); /* site: second */
  CHECK(request == reused);
  send_and_wait(2, &request, start_third);
  return unused;
}

static void start_second(void) { in_thread(receive_second); }

/* Three requests have one handle, and the calls that complete the first two have not yet returned. */
static void one_handle(void) {
  for (int round = 0; round < ROUNDS; ++round) {
    MPI_Request request;
    MPI_Irecv(in, 4, MPI_INT, 0, 1, WORLD, &request); /* site: first */
    reused = request;
    send_and_wait(1, &request, start_second);
    send_and_wait(3, &third, NULL);
  }
}

/* Thread 0 gets one int in each message, and the others two. Each array changes size and is posted anew. */
static void* drain(void* number) {
  const int tag = *(int*)number;
  int buffers[MANY][2], indices[MANY];
  MPI_Request requests[MANY];
  for (int round = 0; round < ROUNDS; ++round) {
    const int count = round % 2 == 0 ? MANY : 10;
    for (int i = 0; i < count; ++i) {
      if (tag == 0) MPI_Irecv(buffers[i], 2, MPI_INT, 0, tag, WORLD, &requests[i]); /* site: small */
      if (tag != 0)
        MPI_Irecv(buffers[i], 2, MPI_INT, 0, tag, WORLD, &requests[count - 1 - i]); /* site: large */
    }
    for (int i = 0, completed = 0; i < count; ++i) {
      MPI_Send(out, tag == 0 ? 1 : 2, MPI_INT, 0, tag, WORLD);
      if (i % 3 == 0) MPI_Testsome(count, requests, &completed, indices, MPI_STATUSES_IGNORE);
      if (i % 3 == 1) MPI_Waitany(count, requests, indices, MPI_STATUS_IGNORE);
    }
    for (int done = 0; !done;) MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
  }
  return NULL;
}

static void threads_drain(void) {
  static int tags[] = {0, 1, 2, 3};
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) CHECK(pthread_create(&threads[i], NULL, drain, &tags[i]) == 0);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

/* Every other receive ends where no tool sees it, and leaves its handle to the next. */
static void unseen_ends(void) {
  for (int i = 0, index = 0, found = 0; i < 100; ++i) {
    MPI_Request request;
    MPI_Irecv(in, 4, MPI_INT, 0, 1, WORLD, &request); /* site: unseen */
    MPI_Testany(1, &request, &index, &found, MPI_STATUS_IGNORE);
    MPI_Send(out, 1, MPI_INT, 0, 1, WORLD);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 4, MPI_INT, 0, 2, WORLD, &request); /* site: seen */
    send_and_wait(2, &request, NULL);
  }
}

/* Waits for ever. Tags below 300 arrive, and then the even ones up to 318. Meanwhile the first request is
 * posted again, with tag 1000. */
static void starves(void) {
  static int buffers[MANY];
  static MPI_Request requests[MANY];
  for (int i = 0; i < MANY; ++i) MPI_Irecv(&buffers[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
  for (int tag = 0, index = 0;; tag += tag < 300 ? 1 : 2) {
    if (tag == 310) MPI_Irecv(&buffers[0], 1, MPI_INT, 0, 1000, WORLD, &requests[0]);
    if (tag < 320) MPI_Send(out, 1, MPI_INT, 0, tag, WORLD);
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
  }
}

static void stall(void) { usleep(300000); }

/* One site stalls once inside a call, and the program pauses once between two calls of the other. */
static void stalls(void) {
  enum { CALLS = 2000000 };
  for (int i = 0, value = 0; i < CALLS; ++i) {
    if (i == CALLS / 2) next_action = stall;
    MPI_Comm_size(WORLD, &value);
  }
  const double begin = MPI_Wtime();
  for (int i = 0, value = 0; i < CALLS; ++i) {
    if (i == CALLS / 2) stall();
    MPI_Comm_rank(WORLD, &value);
  }
  printf("%f\n", MPI_Wtime() - begin);
}

#define TEN(x) x x x x x x x x x x
#define LOOP_AT_A_NEW_SITE \
  for (int i = 0; i < 30000; ++i) MPI_Comm_rank(WORLD, &rank);

/* A site whose first calls are preempted has all its calls timed for a long while. On a busy machine that
 * happens to some of these hundred sites, but not to all. */
static void short_calls(void) { TEN(TEN(LOOP_AT_A_NEW_SITE)) }

/* Three polls of a tight loop stall. The loop pauses as often between two polls. */
static void stalled_polls(void) {
  enum { CALLS = 600000, APART = 100000 };
  for (int i = 1, found = 0; i <= CALLS; ++i) {
    if (i % (2 * APART) == APART) next_action = stall;
    if (i % (2 * APART) == 0) stall();
    MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
  }
}

MAIN(SCENARIO(start_with_threads, one_handle), SCENARIO(start_with_threads, threads_drain),
     SCENARIO(start, unseen_ends), SCENARIO(start, starves), SCENARIO(start, stalls),
     SCENARIO(start, short_calls), SCENARIO(start, stalled_polls))
