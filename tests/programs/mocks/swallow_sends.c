/* Preloaded after the shim, so that a test can send more than the machine holds. */
#include <mpi.h>

#define SWALLOW(name)                                                                          \
  int name(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) { \
    (void)buffer, (void)count, (void)type, (void)to, (void)tag, (void)comm;                    \
    return MPI_SUCCESS;                                                                        \
  }

SWALLOW(MPI_Send)  /* NOLINT(readability-inconsistent-declaration-parameter-name) */
SWALLOW(MPI_Ssend) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
