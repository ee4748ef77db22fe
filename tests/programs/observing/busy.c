/* Work for the sampler to find, and polls. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "tests/programs/scenario.h"

static volatile double sink;
static volatile sig_atomic_t signals;

static double seconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define BURN(seconds)                                                      \
  for (const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
       seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)                         \
    for (int i = 0; i < 100000; ++i) sink = sink * 0.5 + 1

__attribute__((noinline)) static void heavy(void) { BURN(0.6); /* site: heavy */ }
__attribute__((noinline)) static void light(void) { BURN(0.2); }
__attribute__((noinline)) static void* worker(void* unused) {
  BURN(0.5);
  return unused;
}

static void hot_spots(void) {
  pthread_t thread;
  heavy();
  light();
  CHECK(usleep(100000) == 0);
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
}

static void* churn(void* unused) {
  for (const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.4;
       seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;) {
    void* library = dlopen("libresolv.so.2", RTLD_NOW);
    CHECK(library != NULL);
    void* volatile block = malloc(100000);
    free(block);
    dlclose(library);
  }
  return unused;
}

/* Signals land inside the loader and the allocator. */
static void in_locks(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, churn, NULL);
  churn(NULL);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}

static void count_signal(int number) { signals += number == SIGURG; }

static void owns_signal(void) {
  signal(SIGURG, count_signal);
  start();
  light();
  MPI_Finalize();
  CHECK(signals == 0 && signal(SIGURG, SIG_DFL) == count_signal);
}

static void takes_signal(void) {
  start();
  signal(SIGURG, count_signal);
  heavy();
  MPI_Finalize();
  CHECK(signals < 50 && signal(SIGURG, SIG_DFL) == count_signal);
}

/* A million polls of each kind fail, and then one succeeds. */
static void polls(void) {
  int value = 7, got = 0, found = 0;
  MPI_Request request;
  const double begin = seconds_of(CLOCK_MONOTONIC);
  for (int i = 0; i < 1000000; ++i) MPI_Iprobe(rank, 1, WORLD, &found, MPI_STATUS_IGNORE);
  printf("%f\n", seconds_of(CLOCK_MONOTONIC) - begin);
  MPI_Irecv(&got, 1, MPI_INT, rank, 1, WORLD, &request);
  for (int i = 0; i < 1000000; ++i) MPI_Test(&request, &found, MPI_STATUS_IGNORE);
  MPI_Send(&value, 1, MPI_INT, rank, 1, WORLD);
  MPI_Test(&request, &found, MPI_STATUS_IGNORE);
  CHECK(found && got == 7);
}

/* Lasts long enough for a clock's drift to show. */
static void ping_pong(void) {
  for (int i = 0, ball = 0; i < 100; ++i) {
    if (rank != 0 || i != 0)
      MPI_Recv(&ball, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
    usleep(2000);
    if (rank != size - 1 || i != 99) MPI_Send(&ball, 1, MPI_INT, (rank + 1) % size, 0, WORLD);
  }
}

MAIN(SCENARIO(start, hot_spots), SCENARIO(start, in_locks), SCENARIO(NULL, owns_signal),
     SCENARIO(NULL, takes_signal), SCENARIO(start, polls), SCENARIO(start, ping_pong))
