/* Nanoseconds per MPI call, measured inside the job. overhead.py runs it with and without a tool preloaded
 * and subtracts. Each figure is the fastest of several rounds, which discards machine noise.
 */
#include <TAU.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes.h"

static int rank;
static double in, out;
static volatile double sink;

/* The least that any tool pays to time a call. It makes no MPI call. */
static void two_clock_reads(void) {
#if defined(__x86_64__)
  sink = (double)(__builtin_ia32_rdtsc() - __builtin_ia32_rdtsc()); /* NOLINT(misc-redundant-expression) */
#else
  sink = now_ns() - now_ns();
#endif
}

/* The cheapest call that every tool must time: nothing is sent. */
static void null_send(void) { MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD); }

static void empty_poll(void) {
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/* Three calls and one real message, without a second process's timing in the way. */
static void self_message(void) {
  MPI_Request request;
  MPI_Irecv(&in, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD, &request);
  MPI_Send(&out, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#define TIMER_PAIR(name)                          \
  static void name(void) {                        \
    TAU_PROFILE_TIMER(timer, #name, "", TAU_USER) \
    TAU_PROFILE_START(timer)                      \
    TAU_PROFILE_STOP(timer)                       \
  }

/* A timer costs more if its slot in taushim's index is taken. The slot depends on a heap address, which
 * changes from run to run, so instructions.py takes the cheapest of several timers. */
TIMER_PAIR(timer_1)
TIMER_PAIR(timer_2)
TIMER_PAIR(timer_3)
TIMER_PAIR(timer_4)
TIMER_PAIR(timer_5)

static void round_trip(void) {
  if (rank == 0) {
    MPI_Send(&out, 1, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD);
    MPI_Recv(&in, 1, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    MPI_Recv(&in, 1, MPI_DOUBLE, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 2, MPI_COMM_WORLD);
  }
}

static void allreduce(void) { MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

/* Not inlined: with libc's three frames, main and the probe, this makes the stack six deep. */
__attribute__((noinline)) void measure(const char* name, void (*step)(void), long calls) {
  double best = 1e300;
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_ns();
    for (long i = 0; i < calls; i++) step();
    double each = (now_ns() - start) / (double)calls;
    if (each < best) best = each;
  }
  if (rank == 0) printf("callcost %s %.1f\nrepeats %s %ld\n", name, best, name, ROUNDS * calls);
}

int main(int argc, char** argv) {
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 50000;
  measure("two_clock_reads", two_clock_reads, calls);
  measure("null_send", null_send, calls);
  measure("empty_poll", empty_poll, calls);
  measure("self_message", self_message, calls);
  /* The real TAU implements only some of the calls in our API library, so its runs leave the timers
   * out. */
  if (getenv("CALLCOST_NO_TIMERS") == NULL) {
    void (*const timers[])(void) = {timer_1, timer_2, timer_3, timer_4, timer_5};
    for (size_t i = 0; i < sizeof timers / sizeof *timers; i++) measure("timer_pair", timers[i], calls);
  }
  if (size > 1) {
    measure("round_trip", round_trip, calls);
    measure("allreduce", allreduce, calls);
  }
  MPI_Finalize();
  return 0;
}
