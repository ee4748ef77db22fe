/* Runs a timer for a known time, and bounds that time from both sides by the program's own clock. */
#pragma once

#include <TAU.h>
#include <time.h>

#include "tests/programs/scenario.h"

/* Microseconds just inside and just outside a timer. */
struct bounds {
  double least, most;
};

static inline double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline struct bounds plant(const char* timer, int sleep) {
  const double before = microseconds();
  TAU_START(timer);
  const double started = microseconds();
  usleep((useconds_t)sleep);
  const double slept = microseconds();
  TAU_STOP(timer);
  const struct bounds bounds = {slept - started, microseconds() - before};
  return bounds;
}

static inline int lies_in(double value, struct bounds bounds) {
  return value >= bounds.least * 0.999 - 1 && value <= bounds.most * 1.001 + 1;
}
