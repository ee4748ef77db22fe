/* Clocks by which a test program measures itself. A busy machine changes these figures and taushim's
 * alike, so tests compare the two. */
#pragma once
/* NOLINTBEGIN(modernize-*,bugprone-macro-parentheses): this is C, and BURN is a statement. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double wall(void) { return seconds_of(CLOCK_MONOTONIC); }
static inline double on_cpu(void) { return seconds_of(CLOCK_THREAD_CPUTIME_ID); }

/* How long this thread has been ready to run without a CPU. */
static inline double cpu_wait(void) {
  char line[100] = "";
  char* second = NULL;
  FILE* counts = fopen("/proc/thread-self/schedstat", "r");
  if (counts == NULL || fgets(line, sizeof line, counts) == NULL) abort();
  fclose(counts);
  strtod(line, &second);
  return strtod(second, NULL) / 1e9;
}

/* Uses that much CPU time, in the function and on the line where it stands. */
#define BURN(seconds)                                                         \
  for (volatile double sink = 0, end = on_cpu() + (seconds); on_cpu() < end;) \
    for (int turn = 0; turn < 50000; ++turn) sink = sink * 0.5 + 1

/* Computes until that much time has passed, so that a loaded machine stretches it little. */
#define COMPUTE_FOR(seconds)                                              \
  for (volatile double sink = 0, end = wall() + (seconds); wall() < end;) \
    for (int turn = 0; turn < 5000; ++turn) sink = sink * 0.5 + 1

#define OUTLINED __attribute__((noinline))
#define UNUSED __attribute__((unused))

static inline void tell(const char* name, double value) { printf("%s %.9f\n", name, value); }
/* NOLINTEND(modernize-*,bugprone-macro-parentheses) */
