/* Calls that came with MPI 4.0 and 4.1. Open MPI 5 has those of 4.0, without the large counts. */
#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

static int out[100];
static int in[100];

static void large_counts(void) {
#ifndef OPEN_MPI
  if (rank == 0) MPI_Send_c(out, 100, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv_c(in, 100, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  const MPI_Count counts[] = {2, 3};
  const MPI_Aint places[] = {0, 10};
  MPI_Allgatherv_c(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, WORLD);
#endif
}

static void persistent_collective(void) {
  MPI_Request request;
  MPI_Allreduce_init(out, in, 5, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  for (int i = 0; i < 3; ++i) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

static void partitioned(void) {
  MPI_Request request;
  if (rank == 0) MPI_Psend_init(out, 4, 10, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(in, 4, 10, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    if (rank == 0) MPI_Pready_range(0, 3, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

static void isendrecv(void) {
  MPI_Request request;
  MPI_Isendrecv(out, 3 + rank, MPI_INT, 1 - rank, 8, in, 4 - rank, MPI_INT, 1 - rank, 8, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void sessions_only(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Barrier(comm);
  MPI_Sendrecv(out, 2, MPI_INT, 1 - rank, 0, in, 2, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
/* Polls with MPI_Request_get_status_<how>. "all" asks about both requests, and "any" and "some" about the
 * first. */
static int has_arrived(const char* how, MPI_Request* requests) {
  int flag = 0;
  int indices[2];
  if (strcmp(how, "any") == 0) MPI_Request_get_status_any(1, requests, indices, &flag, MPI_STATUS_IGNORE);
  if (strcmp(how, "all") == 0) MPI_Request_get_status_all(2, requests, &flag, MPI_STATUSES_IGNORE);
  if (strcmp(how, "some") != 0) return flag;
  MPI_Request_get_status_some(1, requests, &flag, indices, MPI_STATUSES_IGNORE);
  return flag == 1;
}

/* The first request is freed through PMPI, so only MPI_Request_get_status_* can have counted its
 * message. */
static void look_at_requests(void) {
  MPI_Request requests[2];
  for (int tag = 0; tag < 2; ++tag)
    MPI_Irecv(tag ? in : in + 50, 50, MPI_INT, 1 - rank, tag, WORLD, &requests[tag]);
  int looks = 2;
  for (int tag = 0; tag < 2; ++tag) MPI_Send(out, 3 + 2 * tag, MPI_INT, 1 - rank, tag, WORLD);
  while (!has_arrived(arguments[2], requests)) ++looks;
  CHECK(has_arrived(arguments[2], requests));
  PMPI_Request_free(&requests[0]);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  printf("%d %d\n", rank, looks);
}

static void communicator_buffer(void) {
  static char buffer[4096];
  MPI_Request request;
  MPI_Comm_attach_buffer(WORLD, buffer, sizeof buffer);
  MPI_Bsend(out, 7, MPI_INT, 1 - rank, 0, WORLD);
  MPI_Recv(in, 7, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Comm_iflush_buffer(WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_flush_buffer(WORLD);
  void* given = NULL;
  int length = 0;
  MPI_Comm_detach_buffer(WORLD, &given, &length);
  CHECK(given == buffer && length == sizeof buffer);
}
#define SCENARIOS_OF_4_1 SCENARIO(start, look_at_requests), SCENARIO(start, communicator_buffer)
#else
#define SCENARIOS_OF_4_1
#endif

MAIN(SCENARIO(start, large_counts), SCENARIO(start, persistent_collective), SCENARIO(start, partitioned),
     SCENARIO(start, isendrecv), SCENARIO(NULL, sessions_only), SCENARIOS_OF_4_1)
