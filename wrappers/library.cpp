#include "wrappers/library.hpp"

#include "wrappers/datatypes.hpp"

namespace taushim {

constinit Library mpi{};

bool load_library(const taushim_host& host) {
  bool has_all = true;
  const auto need = [&](void* symbol) {
    has_all &= symbol != nullptr;
    return symbol;
  };
#define TAUSHIM_LOAD(name) \
  mpi.name = reinterpret_cast<decltype(mpi.name)>(need(host.mpi_function("PMPI_" #name)));
  TAUSHIM_MPI_FUNCTIONS(TAUSHIM_LOAD)

  const auto find_variable = [&](const char* name) { return need(host.mpi_variable(name)); };
  mpi.request_empty = empty_request(find_variable);
  mpi.world = MPI_COMM_WORLD;
  mpi.self = MPI_COMM_SELF;
  mpi.comm_null = MPI_COMM_NULL;
  mpi.info_null = MPI_INFO_NULL;
  mpi.group_null = MPI_GROUP_NULL;
  mpi.byte = MPI_BYTE;
  mpi.uint64 = MPI_UINT64_T;
  mpi.max = MPI_MAX;
  mpi.errors_return = MPI_ERRORS_RETURN;
  mpi.no_op = MPI_NO_OP;
  mpi.request_null = MPI_REQUEST_NULL;
  mpi.message_no_proc = MPI_MESSAGE_NO_PROC;
  // So that even a first collective's size is known, if it hangs.
  type_cache::store(MPI_BYTE, 1);
  type_cache::store(MPI_CHAR, 1);
  type_cache::store(MPI_INT, sizeof(int));
  type_cache::store(MPI_LONG, sizeof(long));
  type_cache::store(MPI_FLOAT, sizeof(float));
  type_cache::store(MPI_DOUBLE, sizeof(double));
  mpi.host = &host;
  return has_all;
}

}  // namespace taushim
