/* A rank that only computes, and prints where its process's CPU time went. The argument is CPU seconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Time in which the loop went on without a break. The rest of the thread's CPU time went to interrupts. */
/* NOLINTNEXTLINE(misc-no-recursion): it gives the samples stacks of many depths. */
static double compute(int depth, double seconds) {
  volatile char frame[500];
  frame[0] = 0;
  if (depth > 0) return compute(depth - 1, seconds) + frame[0];
  double unbroken = 0;
  for (double last = seconds_of(CLOCK_MONOTONIC); unbroken < seconds;) {
    const double now = seconds_of(CLOCK_MONOTONIC);
    if (now - last < 1e-6) unbroken += now - last;
    last = now;
  }
  return unbroken;
}

static long resident_kib(void) {
  long kib = 0;
  char line[200];
  FILE* status = fopen("/proc/self/status", "r");
  while (status != NULL && fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "VmRSS:", 6) == 0) kib = strtol(line + 6, NULL, 10);
  }
  if (status != NULL) fclose(status);
  return kib;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const double process = seconds_of(CLOCK_PROCESS_CPUTIME_ID), thread = seconds_of(CLOCK_THREAD_CPUTIME_ID);
  double useful = 0;
  for (int step = 0; step < 100; ++step) {
    useful += compute(step % 20, (argc > 1 ? strtod(argv[1], NULL) : 5) / 100);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  const double own = seconds_of(CLOCK_THREAD_CPUTIME_ID) - thread;
  printf("callcost other_threads %f\n",
         100 * (seconds_of(CLOCK_PROCESS_CPUTIME_ID) - process - own) / useful);
  printf("callcost interrupts %f\n", 100 * (own - useful) / useful);
  printf("callcost resident %f\n", (double)resident_kib() / 1024);
  return MPI_Finalize();
}
