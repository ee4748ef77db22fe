/* Linked ahead of a real MPI library, it passes for that library, with one of these differences:
 *   -DNEXT_OPEN_MPI  it says that it is Open MPI 6
 *   -DSHARED_SENDS   it has the request that Open MPI 6 shares among finished sends
 *   -DSTANDARD_ABI   it says that it has the standard ABI
 *   -DFAILING        on rank FAIL_RANK, the FAIL_AT-th of taushim's own operations fails, and makes a file.
 *                    With FAIL_ONLY=copies only those of communicators count; with FAIL_FOR_GOOD=1 later ones
 * fail too */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* The library that defines this is the one that the shim examines. */
int PMPI_Init(int* argc, char*** argv) { return REAL(PMPI_Init)(argc, argv); }

#ifdef NEXT_OPEN_MPI
int PMPI_Get_library_version(char* version, int* length) {
  *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v6.0.0, package: Open MPI");
  return MPI_SUCCESS;
}
#endif

#ifdef SHARED_SENDS
char ompi_request_empty_send[512];
#endif

#ifdef STANDARD_ABI
int PMPI_Abi_get_version(int* major, int* minor) {
  *major = 1;
  *minor = 0;
  return MPI_SUCCESS;
}
#endif

#ifdef FAILING
static long setting(const char* name) { return getenv(name) == NULL ? 0 : strtol(getenv(name), NULL, 10); }

static bool fails(const void* caller, const char* function) {
  static long count = 0;
  int rank = 0;
  Dl_info place;
  if (dladdr(caller, &place) == 0 || strstr(place.dli_fname, "libtaushim-") == NULL) return false;
  REAL(PMPI_Comm_rank)(MPI_COMM_WORLD, &rank);
  if (rank != setting("FAIL_RANK") || (getenv("FAIL_ONLY") != NULL && strstr(function, "dup") == NULL))
    return false;
  if (++count < setting("FAIL_AT") || (count > setting("FAIL_AT") && setting("FAIL_FOR_GOOD") == 0))
    return false;
  fclose(fopen("failed", "w"));
  return true;
}

/* As a library does, it asks the communicator's handler, which may end the job. */
static int error_on(MPI_Comm comm) {
  REAL(PMPI_Comm_call_errhandler)(comm, MPI_ERR_OTHER);
  return MPI_ERR_OTHER;
}

#define OR_FAIL(name, ...) \
  (fails(__builtin_return_address(0), #name) ? error_on(comm) : REAL(name)(__VA_ARGS__))

int PMPI_Ssend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return OR_FAIL(PMPI_Ssend, buf, count, datatype, dest, tag, comm);
}

int PMPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  return OR_FAIL(PMPI_Issend, buf, count, datatype, dest, tag, comm, request);
}

int PMPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return OR_FAIL(PMPI_Isend, buf, count, datatype, dest, tag, comm, request);
}

int PMPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return OR_FAIL(PMPI_Irecv, buf, count, datatype, source, tag, comm, request);
}

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request* request) { return OR_FAIL(PMPI_Ibarrier, comm, request); }

int PMPI_Igather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) {
  return OR_FAIL(PMPI_Igather, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm,
                 request);
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) { return OR_FAIL(PMPI_Comm_dup, comm, newcomm); }

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) {
  return OR_FAIL(PMPI_Comm_idup, comm, newcomm, request);
}
#endif
