#include "team_calls.h"

#include <mpi.h>
#include <stdlib.h>

enum { EXCHANGE_TAG, SINGLE_TAG };
/* MPI counts in ints. */
enum { PIECE = 1 << 30 };

static int processes;

static int piece_of(uint64_t left) { return left < PIECE ? (int)left : PIECE; }

static void start(int* number, int* size) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, number);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  processes = *size;
}

static void end(void) { MPI_Finalize(); }

static void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

static void exchange_sizes(const uint64_t* to_each, uint64_t* from_each) {
  MPI_Alltoall(to_each, 1, MPI_UINT64_T, from_each, 1, MPI_UINT64_T, MPI_COMM_WORLD);
}

static void exchange(char* const* to_each, const uint64_t* sizes_to, char* const* from_each,
                     const uint64_t* sizes_from) {
  size_t most = 1;
  for (int other = 0; other < processes; ++other)
    most += sizes_to[other] / PIECE + sizes_from[other] / PIECE + 2;
  MPI_Request* const requests =
      calloc(most, sizeof(MPI_Request)); /* NOLINT(bugprone-sizeof-expression): a handle may be a pointer. */
  if (requests == NULL) abort_job(1);
  int count = 0;
  for (int other = 0; other < processes; ++other) {
    for (uint64_t done = 0; done < sizes_from[other]; done += PIECE) {
      MPI_Irecv(from_each[other] + done, piece_of(sizes_from[other] - done), MPI_BYTE, other, EXCHANGE_TAG,
                MPI_COMM_WORLD, requests + count++);
    }
    for (uint64_t done = 0; done < sizes_to[other]; done += PIECE) {
      MPI_Isend(to_each[other] + done, piece_of(sizes_to[other] - done), MPI_BYTE, other, EXCHANGE_TAG,
                MPI_COMM_WORLD, requests + count++);
    }
  }
  for (int i = 0; i < count; ++i) MPI_Wait(requests + i, MPI_STATUS_IGNORE);
  free(requests);
}

static void broadcast(void* bytes, uint64_t size) {
  for (uint64_t done = 0; done < size; done += PIECE)
    MPI_Bcast((char*)bytes + done, piece_of(size - done), MPI_BYTE, 0, MPI_COMM_WORLD);
}

/* Some MPI libraries compare unsigned numbers as signed. Flipping the top bit gives signed ones in the same
 * order. */
static uint64_t least(uint64_t value) {
  const uint64_t sign = UINT64_C(1) << 63;
  const int64_t own = (int64_t)(value ^ sign);
  int64_t lowest = 0;
  MPI_Allreduce(&own, &lowest, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
  return (uint64_t)lowest ^ sign;
}

static void send_to(int process, const char* bytes, int size) {
  MPI_Send(bytes, size, MPI_BYTE, process, SINGLE_TAG, MPI_COMM_WORLD);
}

static int receive(char* bytes, int room) {
  MPI_Status status;
  int size = 0;
  MPI_Recv(bytes, room, MPI_BYTE, MPI_ANY_SOURCE, SINGLE_TAG, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_BYTE, &size);
  return size;
}

const struct taushim_team_calls taushim_team = {start,     end,   abort_job, exchange_sizes, exchange,
                                                broadcast, least, send_to,   receive};
