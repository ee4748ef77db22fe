/* Programs with one planted fault each. Rank 0 or the rank that suffers prints the seconds lost, by its own
 * clock. */
#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

enum { STEPS = 3, USUAL_MS = 100, SLOW_MS = 300 };

static void work(int milliseconds) { COMPUTE_FOR(milliseconds / 1e3); }

/* Seconds spent waiting for the last rank, which is slow and sends the others the time of its arrival. */
static double lost;

static int sleeps;

static double arrive(void) {
  MPI_Comm_rank(WORLD, &rank); /* site: before work */
  const int milliseconds = rank == size - 1 ? SLOW_MS : USUAL_MS;
  sleeps ? (void)usleep(milliseconds * 1000) : work(milliseconds);
  return wall();
}

static void tell_loss(void) {
  if (rank == 0) printf("%f\n", lost);
}

static void imbalance(void) {
  for (int step = 0; step < STEPS; ++step) {
    const double own = arrive();
    double last = 0;
    MPI_Allreduce(&own, &last, 1, MPI_DOUBLE, MPI_MAX, WORLD); /* site: allreduce */
    lost += last - own;
  }
  tell_loss();
}

static void late_sender(void) {
  for (int step = 0; step < STEPS; ++step) {
    double sent = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Irecv(&sent, 1, MPI_DOUBLE, 1, 0, WORLD, &request);
    const double own = arrive();
    if (rank == 1) MPI_Send(&own, 1, MPI_DOUBLE, 0, 0, WORLD); /* site: send */
    if (rank == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);      /* site: wait */
    /* Loads are even: the receiver does the rest of its work only now. */
    if (rank == 0) work(SLOW_MS - USUAL_MS);
    MPI_Barrier(WORLD);
    lost += sent - own;
  }
  tell_loss();
}

static void late_receiver(void) {
  for (int step = 0; step < STEPS; ++step) {
    double own = arrive();
    double posted = own;
    if (rank == 0) MPI_Ssend(&step, 1, MPI_INT, 1, 0, WORLD);                   /* site: ssend */
    if (rank == 1) MPI_Recv(&step, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE); /* site: recv */
    PMPI_Bcast(&posted, 1, MPI_DOUBLE, 1, WORLD);
    if (rank == 0) work(SLOW_MS - USUAL_MS);
    MPI_Barrier(WORLD);
    lost += posted - own;
  }
  tell_loss();
}

/* Each kind of collective once, on a communicator whose ranks are reversed. Each rank prints its number and
 * when it entered the three calls. */
static void collectives(void) {
  MPI_Comm reversed = MPI_COMM_NULL;
  sleeps = 1; /* There are more ranks than CPUs. */
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  int value = 0;
  int sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Barrier(WORLD);
  const double at_reduce = arrive();
  MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, size - 1, reversed); /* site: reduce */
  PMPI_Barrier(WORLD);
  const double at_bcast = arrive();
  MPI_Bcast(&value, 1, MPI_INT, 0, reversed); /* site: bcast */
  PMPI_Barrier(WORLD);
  const double at_ibarrier = arrive();
  MPI_Ibarrier(reversed, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE); /* site: ibarrier */
  MPI_Comm_free(&reversed);
  printf("%d %f %f %f\n", rank, at_reduce, at_bcast, at_ibarrier);
}

static void tiny_messages(void) {
  enum { MESSAGES = 100000 };
  MPI_Status status;
  /* Packing makes each call long beside the cost of measuring it. */
  static char out[512], in[512];
  MPI_Datatype sparse = MPI_DATATYPE_NULL;
  MPI_Type_vector(sizeof out / 2, 1, 2, MPI_CHAR, &sparse);
  MPI_Type_commit(&sparse);
  work(USUAL_MS);
  const double begin = wall();
  for (int i = 0; i < MESSAGES; ++i) {
    MPI_Sendrecv(out, 1, sparse, 0, 0, in, 1, sparse, 0, 0, WORLD, &status); /* site: flood */
  }
  lost = wall() - begin;
  tell_loss();
}

static void polling(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  int done = 0;
  if (rank == 1) {
    work(2 * SLOW_MS);
    MPI_Send(&done, 0, MPI_INT, 0, 0, WORLD);
    return;
  }
  work(USUAL_MS);
  MPI_Irecv(&done, 0, MPI_INT, 1, 0, WORLD, &request);
  const double begin = wall();
  while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* site: poll */
  lost = wall() - begin;
  tell_loss();
}

static void slow_io(void) {
  MPI_File file = MPI_FILE_NULL;
  CHECK(MPI_File_open(MPI_COMM_SELF, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) ==
        MPI_SUCCESS);
  static char block[65536];
  const double begin = wall();
  while (lost < 1) {
    MPI_File_write_at(file, 0, block, sizeof block, MPI_CHAR, MPI_STATUS_IGNORE); /* site: write */
    lost = wall() - begin;
  }
  MPI_File_close(&file);
  tell_loss();
}

/* Its launcher confines the ranks to one core. */
static void shared_core(void) {
  BURN(SLOW_MS / 1e3);
  MPI_Barrier(WORLD);
}

static void balanced(void) {
  for (int step = 0, got = 0; step < STEPS; ++step) {
    work(SLOW_MS + USUAL_MS);
    MPI_Sendrecv(&step, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT, (rank + size - 1) % size, 0,
                 WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  }
}

static void fails_at_the_end(void) {
  balanced();
  MPI_Finalize();
  exit(rank == 1 ? 3 : 0);
}

/* Rank 0 prints when its wait began. */
static void late_in_second_half(void) {
  const double begin = wall();
  usleep(rank == 0 ? 1300000 : 2600000);
  if (rank == 0) printf("%f\n", wall() - begin);
  MPI_Barrier(WORLD);
}

/* So that no rank starts its first step late. */
static void start_together(void) {
  start();
  PMPI_Barrier(WORLD);
}

MAIN(SCENARIO(start_together, imbalance), SCENARIO(start_together, late_sender),
     SCENARIO(start_together, late_receiver), SCENARIO(start_together, collectives),
     SCENARIO(start, tiny_messages), SCENARIO(start_together, polling), SCENARIO(start, slow_io),
     SCENARIO(start_together, shared_core), SCENARIO(start_together, balanced),
     SCENARIO(start_together, fails_at_the_end), SCENARIO(start, late_in_second_half))
