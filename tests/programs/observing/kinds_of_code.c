/* Three loops, each held up by one kind of instruction, and one that asks OpenMP who it is. */
#include <omp.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

typedef double Pair __attribute__((vector_size(16)));

static volatile double divisor = 1.0000001;
static volatile double result;

OUTLINED static void scalar(void) {
  double value = 1;
  const double by = divisor;
  for (int i = 0; i < 1000000; ++i) value = by / (by / (by / (by / value)));
  result = value;
}

OUTLINED static void vector(void) {
  Pair value = {1, 2};
  const Pair by = {divisor, divisor};
  for (int i = 0; i < 1000000; ++i) value = by / (by / (by / (by / value)));
  result = value[0] + value[1];
}

enum { LINKS = 1 << 22 };
static void* links[LINKS];

OUTLINED static void memory(void) {
  static void* place = links;
  void* at = place;
  for (int i = 0; i < 50000; ++i) at = ****(void*****)at;
  place = at;
}

static void three_loops(void) {
  for (long i = 0; i < LINKS; ++i) links[i] = &links[(i * 1664525 + 1013904223) % LINKS];
  void (*const loops[])(void) = {scalar, vector, memory};
  for (int i = 0; i < 3; ++i) {
    for (const double end = on_cpu() + 0.35; on_cpu() < end;) loops[i]();
  }
}

/* One of two threads always works, and the other sleeps. */
static void asks_who_it_is(void) {
#pragma omp parallel num_threads(2)
  for (const double end = on_cpu() + 0.6; omp_get_thread_num() == 0 && on_cpu() < end;) {
    int (*volatile ask)(void) = omp_get_thread_num;
    for (int i = 0; i < 100000; ++i) ask();
  }
}

MAIN(SCENARIO(start, three_loops), SCENARIO(start, asks_who_it_is))
