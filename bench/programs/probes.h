/* What the probes share. Each prints lines of `callcost NAME VALUE`, which overhead.py reads. Some
 * add `repeats NAME COUNT` for instructions.py, which counts what their function `measure` executes. */
#pragma once

#include <time.h>

enum { ROUNDS = 9 };

static inline double now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return 1e9 * (double)t.tv_sec + (double)t.tv_nsec;
}
