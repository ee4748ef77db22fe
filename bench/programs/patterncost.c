/* Nanoseconds for a step of the patterns that real codes use, measured as in callcost.c. Messages go to the
 * rank itself, so that no second process's timing is in the way.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes.h"

enum { NEIGHBOURS = 26, PENDING = 2000, SITES = 10000 };

static int rank;
static double in[PENDING], out;
static MPI_Request pending[PENDING];
static int delivered;

/* Scattered over the array, so that a search for the next to complete has an average length. */
static void post_receives(void) {
  delivered = 0;
  for (int i = 0; i < PENDING; i++)
    MPI_Irecv(in + i, 1, MPI_DOUBLE, rank, i, MPI_COMM_WORLD, pending + i * 1237 % PENDING);
}

static void deliver(void) { MPI_Send(&out, 1, MPI_DOUBLE, rank, delivered++, MPI_COMM_WORLD); }

/* A three-dimensional stencil's exchange: 53 calls. */
static void halo(void) {
  for (int i = 0; i < NEIGHBOURS; i++) MPI_Irecv(in + i, 1, MPI_DOUBLE, rank, i, MPI_COMM_WORLD, pending + i);
  for (int i = 0; i < NEIGHBOURS; i++)
    MPI_Isend(&out, 1, MPI_DOUBLE, rank, i, MPI_COMM_WORLD, pending + NEIGHBOURS + i);
  MPI_Waitall(2 * NEIGHBOURS, pending, MPI_STATUSES_IGNORE);
}

/* A task runtime's poll: one call, and none of 2,000 receives is complete. */
static void wide_poll(void) {
  int index, found;
  MPI_Testany(PENDING, pending, &index, &found, MPI_STATUS_IGNORE);
}

/* One of the 2,000 receives gets its message, and a wait for any of them finds it. */
static void wide_wait(void) {
  int index;
  deliver();
  MPI_Waitany(PENDING, pending, &index, MPI_STATUS_IGNORE);
  if (delivered == PENDING) post_receives();
}

#define TEN(x) x x x x x x x x x x

static void one_site(void) {
  int size;
  for (int i = 0; i < SITES; i++) MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static void many_sites(void) { /* NOLINT(readability-function-size) */
  int size;
  TEN(TEN(TEN(TEN(MPI_Comm_size(MPI_COMM_WORLD, &size);))))
}

__attribute__((noinline)) void measure(const char* name, void (*step)(void), long steps, int parts) {
  double best = 1e300;
  for (int round = 0; round < ROUNDS; round++) {
    double start = now_ns();
    for (long i = 0; i < steps; i++) step();
    double each = (now_ns() - start) / (double)(steps * parts);
    if (each < best) best = each;
  }
  if (rank == 0) printf("callcost %s %.1f\nrepeats %s %ld\n", name, best, name, ROUNDS * steps * parts);
}

/* The figure is for one of a step's `parts`. A tool meets its sites in the first step, which is left out. */
static void probe(const char* name, void (*step)(void), long steps, int parts) {
  step();
  measure(name, step, steps > 0 ? steps : 1, parts);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 50000;
  probe("halo", halo, calls / 20, 1);
  post_receives();
  probe("wide_poll", wide_poll, calls / 20, 1);
  probe("wide_wait", wide_wait, calls / 20, 1);
  while (delivered < PENDING) deliver();
  MPI_Waitall(PENDING, pending, MPI_STATUSES_IGNORE);
  probe("one_site", one_site, calls / 2000, SITES);
  probe("many_sites", many_sites, calls / 2000, SITES);
  MPI_Finalize();
  return 0;
}
