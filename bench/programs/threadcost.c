/* Nanoseconds per MPI call of a thread, first alone and then beside another thread that calls MPI. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "probes.h"

enum { CALLS = 200000 };

static atomic_bool is_done;

static double null_sends(void) {
  const double value = 0, start = now_ns();
  for (int i = 0; i < CALLS; ++i) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  return (now_ns() - start) / CALLS;
}

static void* keep_sending(void* unused) {
  while (!is_done) null_sends();
  return unused;
}

/* The median, since the fastest round beside another thread is one in which that thread was not running. */
static void measure(const char* name) {
  double sorted[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) {
    const double each = null_sends();
    int at = round;
    for (; at > 0 && sorted[at - 1] > each; --at) sorted[at] = sorted[at - 1];
    sorted[at] = each;
  }
  printf("callcost %s %.1f\n", name, sorted[ROUNDS / 2]);
}

int main(int argc, char** argv) {
  int granted;
  pthread_t other;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &granted);
  if (granted != MPI_THREAD_MULTIPLE) return 1;
  measure("null_send_1_thread");
  pthread_create(&other, NULL, keep_sending, NULL);
  measure("null_send_2_threads");
  is_done = 1;
  pthread_join(other, NULL);
  return MPI_Finalize();
}
