#pragma once

#include <mpi.h>

#include <cstdint>
#include <type_traits>

#include "shim/backend.h"

// The application's MPI library. We link none: a back end would otherwise load a second copy wherever the
// library has another file name, as each member of the MPICH ABI does.
namespace taushim {

/// An argument that is forwarded unread. Every MPI argument fits one integer register or stack slot.
using Word = std::uintptr_t;

// clang-format off
#define TAUSHIM_MPI_FUNCTIONS(X) \
  X(Cancel) X(Cart_shift) X(Cartdim_get) X(Comm_create_keyval) X(Comm_idup) X(Comm_get_attr) X(Comm_free) X(Comm_free_keyval) \
  X(Comm_get_errhandler) X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_remote_size) X(Comm_set_attr) \
  X(Comm_set_errhandler) X(Comm_size) X(Comm_split) X(Comm_split_type) X(Comm_test_inter) \
  X(Dist_graph_neighbors_count) X(Errhandler_free) X(Finalized) X(Get_library_version) X(Get_processor_name) \
  X(Get_version) X(Graph_neighbors_count) X(Group_compare) X(Group_free) X(Group_rank) X(Group_size) \
  X(Group_translate_ranks) X(Iallgather) X(Iallreduce) X(Ibarrier) X(Ibcast) X(Igather) X(Initialized) \
  X(Irecv) X(Isend) X(Issend) X(Query_thread) X(Request_free) X(Request_get_status) X(Test) X(Topo_test) \
  X(Type_get_envelope) X(Type_size_x) X(Wait)
// clang-format on

/// The library's own PMPI functions, which no tool sees, and its predefined handles.
struct Library {
#define TAUSHIM_MEMBER(name) \
  decltype(&PMPI_##name) name;  // NOLINT(bugprone-macro-parentheses): a declaration.
  TAUSHIM_MPI_FUNCTIONS(TAUSHIM_MEMBER)
#undef TAUSHIM_MEMBER

  MPI_Comm world;
  MPI_Comm self;
  MPI_Comm comm_null;
  MPI_Group group_null;
  MPI_Datatype byte;
  MPI_Datatype uint64;
  MPI_Errhandler errors_return;
  MPI_Op no_op;
  MPI_Op max;
  MPI_Info info_null;
  MPI_Request request_null;
  MPI_Message message_no_proc;
  /// The request that some libraries return for every operation that is complete from the start.
  MPI_Request request_empty;

  const taushim_host* host;
};

extern Library mpi;

/// False if the library lacks something that we need.
bool load_library(const taushim_host& host);

template <class Handle>
std::uintptr_t key_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<std::uint32_t>(handle);
  }
}

}  // namespace taushim

// What differs between ABIs. The build names the header, one of those in wrappers/abi/.
#include TAUSHIM_ABI_HEADER
