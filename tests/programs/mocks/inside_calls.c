/* A tool between the shim and the MPI library, which lets the program act in the middle of a call. */
#include <mpi.h>
#include <stddef.h>

void inside_call(void) __attribute__((weak));

static int leaving(int result) {
  if (inside_call != NULL) inside_call();
  return result;
}

int MPI_Waitany(int count, MPI_Request* requests, int* indx, MPI_Status* status) {
  return leaving(PMPI_Waitany(count, requests, indx, status));
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return leaving(PMPI_Iprobe(source, tag, comm, flag, status));
}

int MPI_Comm_size(MPI_Comm comm, int* size) { return leaving(PMPI_Comm_size(comm, size)); }
