/* Point-to-point scenarios. */
#include "naps.h"
#include "scenario.h"

static int out[6400];
static int in[6400];

/* Ten times, each rank sends (rank + 1) * 100 ints to the right and all sum a double. Then a broadcast. */
static void ring(void) {
  static char block[70000];
  for (int step = 0; step < 10; ++step) {
    MPI_Request request;
    double one = 1;
    double sum = 0;
    MPI_Isend(out, (rank + 1) * 100, MPI_INT, (rank + 1) % size, 300, WORLD, &request); /* site: ring send */
    MPI_Recv(in, 6400, MPI_INT, (rank + size - 1) % size, 300, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    CHECK(sum == size);
  }
  block[0] = rank == 0 ? 42 : 0;
  MPI_Bcast(block, sizeof block, MPI_CHAR, 0, WORLD);
  CHECK(block[0] == 42);
  if (rank == 0) puts("ring done");
}

static void wildcard(void) {
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  if (rank == 0) MPI_Send(out, 3, MPI_INT, 0, 77, reversed);
  if (rank == size - 1) MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
  MPI_Comm_free(&reversed);
}

static void open_chain(void) {
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  MPI_Request requests[2];
  MPI_Irecv(in, 5, MPI_INT, left, 0, WORLD, &requests[0]);
  MPI_Isend(out, 5, MPI_INT, right, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Sendrecv(out, 2, MPI_INT, right, 1, in, 2, MPI_INT, left, 1, WORLD, MPI_STATUS_IGNORE);
}

/* The type has a stride of zero, so the message repeats one mebibyte and needs no more memory. */
static void five_gibibytes(void) {
  static char mebibyte[1 << 20];
  MPI_Datatype type;
  MPI_Type_vector(5 * 1024, sizeof mebibyte, 0, MPI_CHAR, &type);
  MPI_Type_commit(&type);
  if (rank == 0) MPI_Send(mebibyte, 1, type, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(mebibyte, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
}

/* This needs swallow_sends.c, since the buffers are smaller than the messages. */
static void huge_sends(void) {
  MPI_Datatype type;
  MPI_Type_contiguous(3 << 28, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Send(out, 1, type, 0, 0, WORLD);
  for (int i = 0; i < 5000; ++i) MPI_Ssend(out, 1 << 20, MPI_CHAR, 0, 70000, WORLD);
  MPI_Type_free(&type);
}

static void cancel_and_free(void) {
  MPI_Request request;
  MPI_Status status;
  int flag = 0;
  MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag);

  const int peer = 1 - rank;
  MPI_Issend(out, 7, MPI_INT, peer, 6, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Irecv(in, 100, MPI_INT, peer, 6, WORLD, &request);
  for (flag = 0; !flag;) PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);

  /* Waiting for an inactive request, or one never started, moves nothing. */
  MPI_Recv_init(in, 100, MPI_INT, peer, 7, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Start(&request);
  MPI_Send(out, 2, MPI_INT, peer, 7, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  barriers(1);
}

/* Prints how many polls it made. */
static void polls(void) {
  MPI_Request request;
  int flag = 0;
  long count = 0;
  MPI_Irecv(in, 100, MPI_INT, 0, 0, WORLD, &request);
  for (; count < 1000000; ++count) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  MPI_Send(out, 3, MPI_INT, 0, 0, WORLD);
  for (; !flag; ++count) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  printf("%ld\n", count);
}

static void million_messages(void) {
  for (int i = 0; i < 1000000; ++i)
    MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void shift_right(MPI_Comm parent, int count) {
  MPI_Comm circle;
  const int periodic = 1;
  int left = 0;
  int right = 0;
  MPI_Cart_create(parent, 1, &size, &periodic, 0, &circle);
  MPI_Cart_shift(circle, 0, 1, &left, &right);
  for (int i = 0; i < 20; ++i) {
    MPI_Request request;
    MPI_Isend(out, count, MPI_INT, right, 0, circle, &request);
    MPI_Recv(in, count, MPI_INT, left, 0, circle, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&circle);
}

/* The second communicator reuses the handle of the first, and its ring runs the other way. */
static void reused_communicator(void) {
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  shift_right(WORLD, 1);
  shift_right(reversed, 2);
  MPI_Comm_free(&reversed);
}

static void intercommunicator(void) {
  MPI_Comm side;
  MPI_Comm bridge;
  MPI_Comm_split(WORLD, rank > 0, rank, &side);
  MPI_Intercomm_create(side, 0, WORLD, rank == 0 ? 1 : 0, 9, &bridge);
  if (rank == 0) MPI_Send(out, 4, MPI_INT, 1, 0, bridge);
  if (rank == 2) MPI_Recv(in, 4, MPI_INT, 0, 0, bridge, MPI_STATUS_IGNORE);
  const int roots[] = {1, MPI_PROC_NULL, MPI_ROOT};
  MPI_Bcast(out, 6, MPI_INT, roots[rank], bridge);
}

static void switched_off_and_on(void) {
  MPI_Request request;
  MPI_Pcontrol(0);
  barriers(3);
  MPI_Pcontrol(1);
  barriers(2);
  MPI_Irecv(in, 100, MPI_INT, 1 - rank, 0, WORLD, &request);
  MPI_Pcontrol(0);
  MPI_Send(out, 1, MPI_INT, 1 - rank, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  /* This takes the same handle, and must not be credited to the receive above. */
  MPI_Irecv(in, 100, MPI_INT, 1 - rank, 0, WORLD, &request);
  MPI_Send(out, 50, MPI_INT, 1 - rank, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void many_barriers(void) { barriers(2000); }

static void late_rank(void) {
  barriers(1);
  if (rank == 0) sleep(1);
  MPI_Barrier(WORLD);
}

MAIN(SCENARIO(start, ring), SCENARIO(start, wildcard), SCENARIO(start, open_chain),
     SCENARIO(start, five_gibibytes), SCENARIO(start, huge_sends), SCENARIO(start, cancel_and_free),
     SCENARIO(start, polls), SCENARIO(start, million_messages), SCENARIO(start, reused_communicator),
     SCENARIO(start, intercommunicator), SCENARIO(start, switched_off_and_on), SCENARIO(start, late_rank),
     SCENARIO(start, many_barriers))
