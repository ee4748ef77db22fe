/* Makes a rank sleep briefly while it waits in MPI, if the job has several ranks.
 *
 * MPI waits by spinning. When tests run side by side on few cores, a spinning rank keeps the rank that it
 * waits for off the CPU, and each message costs a time slice. So this replaces the function that each library
 * calls when it is idle. Programs whose tests look at CPU time, polls or findings do not include it. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void nap_now_and_then(void) {
  enum { IDLE_ROUNDS = 100, NAP_NANOSECONDS = 100000 };
  static __thread int rounds;
  if (++rounds % IDLE_ROUNDS != 0) return;
  const char* ranks = getenv("PMI_SIZE") != NULL ? getenv("PMI_SIZE") : getenv("OMPI_COMM_WORLD_SIZE");
  if (ranks == NULL || strcmp(ranks, "1") == 0) return;
  const int saved = errno;
  nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
  errno = saved;
}

/* NOLINTBEGIN(misc-definitions-in-headers,readability-redundant-declaration): a program is one file. */

/* Open MPI calls this when idle, since the tests set mpi_yield_when_idle. */
int sched_yield(void) {
  nap_now_and_then();
  return (int)syscall(SYS_sched_yield);
}

/* MPICH calls this in each round of progress, where it is built on UCX. */
unsigned ucp_worker_progress(void* worker) {
  static __thread unsigned (*real)(void*);
  if (real == NULL) real = (unsigned (*)(void*))dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = real(worker);
  if (events == 0) nap_now_and_then();
  return events;
}
/* NOLINTEND(misc-definitions-in-headers,readability-redundant-declaration) */
