#include <TauGlobal.h>

#include "planted.h"
#include "tests/programs/naps.h"

enum { MOST_RANKS = 64 };

static struct bounds planted[MOST_RANKS];

static void plant_everywhere(const char* timer) {
  const struct bounds own = plant(timer, 1000 * (rank + 1));
  PMPI_Allgather(&own, 2, MPI_DOUBLE, planted, 2, MPI_DOUBLE, WORLD);
}

static int register_world(void) {
  int members[MOST_RANKS], id = 0;
  for (int i = 0; i < size; ++i) members[i] = i;
  TAU_REGISTER_COMMUNICATOR(members, size, &id)
  return id;
}

/* Checks one exchange against the planted times. */
static void exchange(int view, int id, const int* members, int count, int pattern, int sink) {
  double unset = 0, *data = &unset;
  int got = -1, is_member = 0;
  for (int i = 0; i < count; ++i) is_member |= members[i] == rank;
  CHECK(taug_get_global_data(view, id, pattern, sink, &data, &got) == TAUG_SUCCESS);
  if (!is_member || (pattern == TAU_ALL_TO_ONE && rank != sink)) {
    CHECK(got == 0 && data == NULL);
    return;
  }
  CHECK(got == (pattern == TAU_ONE_TO_ALL ? 1 : count));
  for (int i = 0; i < got; ++i)
    CHECK(lies_in(data[i], planted[pattern == TAU_ONE_TO_ALL ? sink : members[i]]));
  free(data);
}

static void patterns(void) {
  char name[] = "rhs";
  int view = 0, members[MOST_RANKS] = {0}, id = 0;
  TAU_REGISTER_VIEW(name, &view)
  name[0] = 'x';
  CHECK(view == 1);
  plant_everywhere("rhs");
  /* Everyone backwards, then every second and every third of those. */
  for (int stride = 1; stride <= 3; ++stride) {
    int count = 0;
    for (int member = size - 1; member >= 0; member -= stride) members[count++] = member;
    TAU_REGISTER_COMMUNICATOR(members, count, &id)
    CHECK(id == stride);
    for (int pattern = 0; pattern < 3; ++pattern)
      exchange(view, id, members, count, pattern, members[count / 2]);
  }
}

static void hundred_by_hundred(void) {
  char name[16];
  int id = 0;
  for (int i = 1; i <= 100; ++i) {
    snprintf(name, sizeof name, "timer %d", i);
    for (int call = 0; call < i + rank; ++call) TAU_START(name), TAU_STOP(name);
    TAU_REGISTER_VIEW(name, &id)
    CHECK(id == i);
    const int members[] = {i % size, (i + 1) % size};
    TAU_REGISTER_COMMUNICATOR(members, 2, &id)
    CHECK(id == i);
  }
  for (int view = 1; view <= 100; ++view) {
    for (id = 1; id <= 100; ++id) {
      tau_profile_data_t* rows;
      int got;
      TAU_GET_GLOBAL_PROFILE(view, id, TAU_ALL_TO_ALL, 0, &rows, &got)
      CHECK(got == 2 && rows[0].numOfCalls == view + id % size &&
            rows[1].numOfCalls == view + (id + 1) % size);
      free(rows);
    }
  }
}

static tau_profile_data_t of_rank_zero(const char* timer, int world) {
  tau_profile_data_t* rows;
  int view, got;
  TAU_REGISTER_VIEW(timer, &view)
  TAU_GET_GLOBAL_PROFILE(view, world, TAU_ONE_TO_ALL, 0, &rows, &got)
  CHECK(got == 1);
  const tau_profile_data_t row = rows[0];
  free(rows);
  return row;
}

static void which_timer(void) {
  const int world = register_world();
  CHECK(of_rank_zero("never started", world).counterInclusiveValue == 0);
  TAU_START("running");
  usleep(20000);
  barriers(3);
  const tau_profile_data_t running = of_rank_zero("running", world);
  CHECK(running.numOfCalls == 1 && running.counterExclusiveValue >= 19900 && running.numOfSubRoutines >= 3);
  CHECK(running.counterInclusiveValue > running.counterExclusiveValue);
  TAU_STOP("running");
  CHECK(of_rank_zero("MPI_Barrier", world).numOfCalls == 3 &&
        of_rank_zero("MPI_Barrier()  ", world).numOfCalls == 3);
}

static void refused(int view, int id, int pattern, int sink) {
  double unset = 0, *data = &unset;
  int got = -1;
  CHECK(taug_get_global_data(view, id, pattern, sink, &data, &got) == TAUG_BAD_ARGUMENT && got == 0 &&
        data == NULL);
}

static void mistakes(void) {
  const int world = register_world(), outside[] = {0, 7}, twice[] = {1, 1};
  int view, id = -1;
  TAU_REGISTER_VIEW("rhs", &view)
  for (int again = 0; again < 2; ++again) {
    refused(9, world, TAU_ALL_TO_ALL, 0);
    refused(view, 0, TAU_ALL_TO_ALL, 0);
    refused(view, world, 3, 0);
    refused(view, world, TAU_ALL_TO_ONE, 2);
    CHECK(taug_register_communicator(outside, 2, &id) == TAUG_BAD_ARGUMENT && id == 0);
    CHECK(taug_register_communicator(twice, 2, &id) == TAUG_BAD_ARGUMENT && id == 0);
    CHECK(taug_register_communicator(twice, -1, &id) == TAUG_BAD_ARGUMENT && id == 0);
    CHECK(taug_register_view(NULL, &id) == TAUG_BAD_ARGUMENT && id == 0);
  }
  CHECK(register_world() == 2);
}

static void unserved(void) {
  double* data;
  int view, got = -1;
  TAU_REGISTER_VIEW("rhs", &view)
  const int status = taug_get_global_data(view, register_world(), TAU_ALL_TO_ALL, 0, &data, &got);
  printf("status %d size %d\n", status, got);
}

static void latest_round(void) {
  int view, round = 0, *ranks = NULL, got = 0, all_know = 0;
  double* data = NULL;
  TAU_REGISTER_VIEW("rhs", &view)
  plant_everywhere("rhs");
  while (!all_know) {
    free(ranks), free(data);
    usleep(5000);
    all_know = taug_get_latest_round(view, &round, &ranks, &data, &got) == TAUG_SUCCESS;
    for (int i = 0; i < got; ++i) all_know &= ranks[i] == i && lies_in(data[i], planted[i]);
    MPI_Allreduce(MPI_IN_PLACE, &all_know, 1, MPI_INT, MPI_MIN, WORLD);
  }
  CHECK(got == size && round >= 1);
  free(ranks), free(data);
}

/* The rest are for periodic views, and use no API. */

/* No collective, and a wildcard receive pending throughout. */
static void ring(void) {
  int caught = 0, token = 0;
  MPI_Request wildcard;
  MPI_Comm copy;
  PMPI_Comm_dup(WORLD, &copy);
  MPI_Irecv(&caught, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &wildcard);
  for (int step = 0; step < 12; ++step) {
    usleep(rank == size - 1 ? 20000 : 2000);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, copy,
                         MPI_STATUS_IGNORE);
  }
  token = 42;
  MPI_Send(&token, 1, MPI_INT, rank, 0, WORLD);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  CHECK(caught == 42);
}

/* One rank is busy for a second while the others wait for it. */
static void one_busy(void) {
  if (rank == atoi(arguments[2])) usleep(1000000); /* NOLINT(cert-err34-c) */
  barriers(20);
}

/* All ranks but one finalize at once. That one goes on until the test, having seen rounds with all ranks,
 * makes the file `go`. */
static void one_late(void) {
  if (rank != atoi(arguments[2])) return; /* NOLINT(cert-err34-c) */
  while (access("go", F_OK) != 0) {
    usleep(2000);
    MPI_Barrier(MPI_COMM_SELF);
  }
}

MAIN(SCENARIO(start, patterns), SCENARIO(start, hundred_by_hundred), SCENARIO(start, which_timer),
     SCENARIO(start, mistakes), SCENARIO(start, unserved), SCENARIO(start, latest_round),
     SCENARIO(start, ring), SCENARIO(start, one_busy), SCENARIO(start, one_late))
