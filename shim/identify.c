#include "shim/identify.h"

#include <stdbool.h>
#include <stddef.h>

#include "shim/lookup.h"
#include "shim/modules.h"

/* A library with the standard ABI still has its implementation's symbols, but other handles and constants. */
static bool has_standard_abi(void* library, const char* path) {
  int (*const get_abi_version)(int*, int*) = function_in(library, "PMPI_Abi_get_version");
  int major = -1;
  int minor = -1;
  if (get_abi_version != NULL) get_abi_version(&major, &minor);
  return major > 0 || starts_with(file_name(path), "libmpi_abi.");
}

/* From version 6, MPI_Type_get_envelope fails on types with large counts, and finished sends share a second
 * request. Vendors rename the library, so those features are looked for as well as the number. */
static bool is_past_open_mpi_5(void* library) {
  static const char prefix[] = "Open MPI v";
  int (*const get_version)(char*, int*) = function_in(library, "PMPI_Get_library_version");
  char version[1024] = ""; /* Open MPI asks for 256. */
  int length = 0;
  if (get_version != NULL) get_version(version, &length);
  const char* number = version + sizeof prefix - 1;
  return (starts_with(version, prefix) && (number[0] > '5' || (number[1] >= '0' && number[1] <= '9'))) ||
         dlsym(library, "PMPI_Type_get_envelope_c") != NULL ||
         dlsym(library, "ompi_request_empty_send") != NULL;
}

const char* back_end_for(void* library, const char* path, const char** doubt) {
  *doubt = "it is neither Open MPI nor of the MPICH ABI";
  if (library == NULL) return NULL;
  if (has_standard_abi(library, path)) {
    *doubt = "it has the standard ABI of MPI 5, which taushim knows only in libraries made from MPICH";
    return dlsym(library, "MPIR_Err_create_code") != NULL ? "standard" : NULL;
  }
  if (dlsym(library, "ompi_mpi_comm_world") == NULL)
    return dlsym(library, "MPIR_Dup_fn") != NULL ? "mpich" : NULL;
  *doubt = "it is an Open MPI newer than version 5, for which taushim has no back end";
  return is_past_open_mpi_5(library) ? NULL : "openmpi";
}
