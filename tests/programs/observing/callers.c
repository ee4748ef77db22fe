/* Calls that reach MPI through layer.c. */
#include <dlfcn.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

int layer_reduce(double value, MPI_Op operation);

static MPI_Op lasting;
static double lasted;

/* An operation that takes as many seconds as its operand says. */
static void last(void* seconds, UNUSED void* result, UNUSED int* count, UNUSED MPI_Datatype* type) {
  const double begin = wall();
  while ((lasted = wall() - begin) < *(double*)seconds) continue;
}

/* The true time of a call is at least that of its reduction operation, and at most what its caller
 * measures. */
struct bounds {
  double least, most;
};
static struct bounds of_solve, of_check;

__attribute__((always_inline)) static inline void dot(double seconds, struct bounds* sum) {
  const double begin = wall();
  layer_reduce(seconds, lasting); /* site: dot */
  sum->most += wall() - begin;
  sum->least += lasted;
}

OUTLINED static void solve(double seconds) { dot(seconds, &of_solve); /* site: solve */ }
OUTLINED static void check(double seconds) { dot(seconds, &of_check); /* site: check */ }

/* The arguments are the number of steps, and the seconds of a call under `solve` and under `check`. */
static void two_callers(void) {
  const double in_solve = strtod(arguments[3], NULL), in_check = strtod(arguments[4], NULL);
  MPI_Op_create(last, 1, &lasting);
  for (long step = strtol(arguments[2], NULL, 10); step > 0; --step) {
    for (int i = 0; i < 3; ++i) solve(in_solve); /* site: step */
    check(in_check);
  }
  tell("solve_least", of_solve.least), tell("solve_most", of_solve.most);
  tell("check_least", of_check.least), tell("check_most", of_check.most);
}

static void plugins(void) {
  void (*run[2])(int);
  for (int i = 0; i < 2; ++i) {
    void* plugin = dlopen(arguments[2 + i], RTLD_NOW);
    CHECK(plugin != NULL);
    *(void**)&run[i] = dlsym(plugin, "run");
    run[i](100 * (i + 1));
    CHECK(dlclose(plugin) == 0);
  }
  tell("same_address", run[0] == run[1]);
}

MAIN(SCENARIO(start, two_callers), SCENARIO(start, plugins))
