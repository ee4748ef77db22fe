#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>

#include "planted.h"
#include "tests/programs/naps.h"

static void step(void) {
  TAU_PROFILE_TIMER(timer, "step", "void (void)", TAU_IO)
  TAU_REGISTER_CONTEXT_EVENT(residual, "residual")
  TAU_PROFILE_START(timer)
  barriers(2);
  TAU_CONTEXT_EVENT(residual, -0.5)
  TAU_PROFILE_STOP(timer)
}

static void recurse(int depth) { /* NOLINT(misc-no-recursion) */
  TAU_START("recursive");
  if (depth > 1) recurse(depth - 1);
  TAU_STOP("recursive");
}

static void nested(void) {
  TAU_METADATA("solver", "first")
  TAU_START("main");
  const struct bounds early = plant("before init", 3000);
  start();
  for (int i = 0; i < 3; ++i) step();
  recurse(4);
  for (int i = 1; i <= 3; ++i) TAU_TRIGGER_EVENT("queue", i * 1.5);
  TAU_METADATA("solver", "<last> & \"best\"")
  TAU_DISABLE_INSTRUMENTATION()
  plant("unseen", 0);
  TAU_ENABLE_INSTRUMENTATION()

  const char *names[] = {"before init", "step", "MPI_Barrier()  ", "unknown"}, **metrics, **listed;
  double **exclusive, **inclusive;
  int *calls, *children, metric_count, count, found = 0;
  TAU_GET_FUNC_VALS(names, 4, exclusive, inclusive, calls, children, metrics, metric_count)
  CHECK(metric_count == 1 && strcmp(metrics[0], "TIME") == 0 && lies_in(exclusive[0][0], early));
  CHECK(calls[1] == 3 && children[1] == 6 && calls[2] == 6 && calls[3] == 0);
  CHECK(fabs(inclusive[1][0] - exclusive[1][0] - inclusive[2][0]) < 0.01);
  TAU_GET_FUNC_NAMES(listed, count)
  for (int i = 0; i < count; ++i) found += strcmp(listed[i], "recursive") == 0;
  CHECK(found == 1);
  TAU_PROFILE_SNAPSHOT("one")
  plant("later", 0);
  TAU_PROFILE_SNAPSHOT("two")
  TAU_DB_DUMP()
  TAU_DB_DUMP_PREFIX("all")
  MPI_Finalize();
  TAU_STOP("main");
}

static void mismatched(void) {
  for (int i = 0; i < 2; ++i) {
    TAU_START("outer");
    TAU_START("inner");
    TAU_STOP("outer");
    TAU_STOP("inner");
    TAU_STOP("never");
  }
  plant("after", 0);
}

static void* count_to_thousand(void* unused) {
  for (int i = 0; i < 1000; ++i) TAU_START("work"), TAU_STOP("work");
  return unused;
}

static void threads_and_a_child(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, count_to_thousand, NULL);
  count_to_thousand(NULL);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  if (fork() == 0) _exit(count_to_thousand(NULL) != NULL);
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0);
}

static void early_merge(void) {
  TAU_METADATA("same", "everywhere")
  TAU_METADATA("changed on 0", "old")
  TAU_METADATA("changed on 1", "old")
  CHECK(Tau_metadataMerge_mergeMetaData() == 0);
  if (rank == 0) CHECK(Tau_metadataMerge_mergeMetaData() == 0); /* Would hang if it ran again. */
  TAU_METADATA(rank == 0 ? "changed on 0" : "changed on 1", "new")
  TAU_METADATA("late", "everywhere")
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define TOOL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, "ps_tool_" #name))

/* Looks up the tool's functions by name, as PerfStubs does. */
static void perfstubs(void) {
  TOOL(void, initialize, void)();
  void* timer = TOOL(void*, timer_create, const char*)("solve [{a.c} {7}]");
  start();
  TOOL(void, timer_start, void*)(timer);
  for (int i = 5; i < 7; ++i) {
    TOOL(void, dynamic_phase_start, const char*, int)("sweep", i);
    barriers(1);
    TOOL(void, dynamic_phase_stop, const char*, int)("sweep", i);
  }
  TOOL(void, start_string, const char*)("write");
  TOOL(void, stop_current, void)();
  TOOL(void, timer_stop, void*)(timer);
  TOOL(void, sample_counter, void*, double)(TOOL(void*, create_counter, const char*)("cells"), 7);
  TOOL(void, set_metadata, const char*, const char*)("mesh", "fine");

  struct {
    unsigned timers, threads, metrics;
    char **names, **metric_names;
    double* values;
  } timers;
  TOOL(void, get_timer_data, void*)(&timers);
  const size_t last = timers.timers - 1;
  CHECK(timers.threads == 1 && timers.metrics == 3 && strcmp(timers.names[last], "write") == 0 &&
        timers.values[3 * last] == 1);
  TOOL(void, free_timer_data, void*)(&timers);
  struct {
    unsigned counters, threads;
    char** names;
    double *samples, *total, *least, *most, *squares;
  } counters;
  TOOL(void, get_counter_data, void*)(&counters);
  CHECK(counters.counters == 1 && strcmp(counters.names[0], "cells") == 0 && counters.squares[0] == 49);
  TOOL(void, free_counter_data, void*)(&counters);
  struct {
    unsigned pairs;
    char **names, **values;
  } metadata;
  TOOL(void, get_metadata, void*)(&metadata);
  int found = 0;
  for (unsigned i = 0; i < metadata.pairs; ++i)
    found += strcmp(metadata.names[i], "Thread 0:mesh") == 0 && strcmp(metadata.values[i], "fine") == 0;
  CHECK(found == 1);
  TOOL(void, free_metadata, void*)(&metadata);
  MPI_Finalize();
  TOOL(void, finalize, void)();
}

/* Calls each function of the API once, and does not check what was measured. */
static void one_of_each(void) {
  const char *names[] = {"step"}, **metrics, **listed;
  double **exclusive, **inclusive;
  int *calls, *children, metric_count, count;
  TAU_METADATA("solver", "first")
  TAU_START("main");
  start();
  step();
  TAU_TRIGGER_EVENT("queue", 1.5);
  TAU_STOP("never started");
  TAU_GET_FUNC_VALS(names, 1, exclusive, inclusive, calls, children, metrics, metric_count)
  TAU_GET_FUNC_NAMES(listed, count)
  TAU_PROFILE_SNAPSHOT("one")
  TAU_DB_DUMP()
  MPI_Finalize();
  TAU_STOP("main");
}

static void before_init(void) {
  for (int i = 0; i < 100000; ++i) {
    TAU_START("early");
    TAU_STOP("early");
  }
  start();
  barriers(1);
  MPI_Finalize();
}

MAIN(SCENARIO(NULL, nested), SCENARIO(NULL, before_init), SCENARIO(NULL, one_of_each),
     SCENARIO(start, mismatched), SCENARIO(start, threads_and_a_child), SCENARIO(start, early_merge),
     SCENARIO(NULL, perfstubs))
